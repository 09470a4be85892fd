class Account < ActiveRecord::Base
  has_many :fees
end

class Fee < ActiveRecord::Base
  belongs_to :account
end

class Product < ActiveRecord::Base
  has_many :sales
end

class Sale < ActiveRecord::Base
  belongs_to :product
end

class Customer < ActiveRecord::Base
end

class Order < ActiveRecord::Base
  belongs_to :product
end
