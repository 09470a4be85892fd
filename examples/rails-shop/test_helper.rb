# What `rails/test_help` sets up, with Active Record alone.
require "active_record"
require "active_support/test_case"
require "minitest/autorun"

# libpq takes the host, the port, the user and the database from the PG* variables.
ActiveRecord::Base.establish_connection(adapter: "postgresql", application_name: "rails-shop")
ActiveRecord::Migration.verbose = false
require_relative "schema"
require_relative "models"

class ActiveSupport::TestCase
  include ActiveRecord::TestFixtures # rolls each test back
end
