# frozen_string_literal: true

# The plain pg gem under Minitest, with a call that waits for its answer and one that does not.
require "minitest/autorun"
require "pg"

class TransferTest < Minitest::Test
  DEBIT = "UPDATE accounts SET balance = balance - 10 WHERE id = $1"
  CREDIT = "UPDATE accounts SET balance = balance + 10 WHERE id = $1"

  def setup
    @db = PG.connect
  end

  def teardown
    @db.close
  end

  def transfer(payer, payee)
    @db.transaction do
      @db.exec_params(DEBIT, [payer]) # in the cycle
      @db.send_query_prepared("credit", [payee]) # in the cycle
      assert_equal 1, @db.get_last_result.cmd_tuples
    end
  end

  def test_both_ways
    @db.exec("CREATE TABLE accounts (id int PRIMARY KEY, balance int)")
    @db.exec("INSERT INTO accounts VALUES (1, 100), (2, 100)")
    @db.prepare("credit", CREDIT)
    transfer(1, 2)
    transfer(2, 1)
  end

  def test_an_error_starts_at_its_own_line
    error = assert_raises(PG::DivisionByZero) { @db.exec("SELECT 1 / 0") }
    assert_includes error.backtrace.first, "#{__FILE__}:#{__LINE__ - 1}:"
  end
end
