ActiveRecord::Schema.define do
  create_table :accounts, force: :cascade do |t|
    t.integer :balance, null: false
  end

  create_table :fees, force: :cascade do |t|
    t.references :account, null: false, foreign_key: true
    t.integer :amount, null: false
  end

  create_table :products, force: :cascade do |t|
    t.integer :stock, null: false
  end

  create_table :sales, force: :cascade do |t|
    t.references :product, null: false, foreign_key: true
  end

  create_table :customers, force: :cascade do |t|
    t.integer :points, null: false
  end

  create_table :orders, force: :cascade do |t|
    t.references :product, null: false, foreign_key: true
    t.integer :quantity, null: false
  end

  execute <<~SQL
    CREATE OR REPLACE FUNCTION take_from_stock() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
      UPDATE products SET stock = stock - 1 WHERE id = NEW.product_id;
      RETURN NULL;
    END $$;
    CREATE TRIGGER take_from_stock AFTER INSERT ON sales
      FOR EACH ROW EXECUTE FUNCTION take_from_stock()
  SQL
end
