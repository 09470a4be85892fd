import java.sql.*;
import java.util.UUID;

/** Uses server-side prepared statements, binary values, batches and a cursor. Its transfers go both ways. */
public class Client {
  public static void main(String[] arguments) throws Exception {
    try (Connection db = DriverManager.getConnection(arguments[0] + "?prepareThreshold=1", "postgres", "")) {
      db.createStatement().execute("DROP TABLE IF EXISTS wallet;"
          + "CREATE TABLE wallet (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), n bigint, cents numeric, raw bytea)");
      db.setAutoCommit(false);
      PreparedStatement insert = db.prepareStatement("INSERT INTO wallet (n, cents, raw) VALUES (?, ?, ?)", new String[] {"id"});
      for (long n = 0; n < 3; n++) {
        insert.setLong(1, n);
        insert.setBigDecimal(2, new java.math.BigDecimal("10.50"));
        insert.setBytes(3, new byte[] {0, -1});
        insert.addBatch();
      }
      insert.executeBatch();
      ResultSet keys = insert.getGeneratedKeys();
      UUID[] ids = new UUID[3];
      for (int n = 0; keys.next(); n++) {
        ids[n] = keys.getObject(1, UUID.class);
      }
      db.commit();

      PreparedStatement add = db.prepareStatement("UPDATE wallet SET cents = cents + ? WHERE id = ?");
      for (int payer = 0; payer < 2; payer++) {
        for (int side : new int[] {payer, 1 - payer}) {
          add.setInt(1, side == payer ? -payer : payer);
          add.setObject(2, ids[side]);
          add.executeUpdate();
        }
        db.commit();
      }

      Statement all = db.createStatement();
      all.setFetchSize(2);
      for (ResultSet rows = all.executeQuery("SELECT n, cents, raw FROM wallet ORDER BY n"); rows.next(); ) {
        System.out.println(rows.getLong(1) + " " + rows.getBigDecimal(2) + " " + rows.getString(3));
      }
    }
  }
}
