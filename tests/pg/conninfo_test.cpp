#include "server/conninfo.hpp"

#include <cstdlib>

#include "support/database.hpp"
#include "support/program.hpp"

namespace unknot::test {
namespace {

class Conninfo : public Database {
 protected:
  void TearDown() override { tool::ignore_connection_environment(); }

  [[nodiscard]] std::string url(const std::string& parameters) const {
    return "postgresql://postgres@/" + database.name() + "?" + parameters +
           "&host=" + shared_server().directory().string();
  }

  [[nodiscard]] std::string shown(const std::string& parameters, const std::string& setting) const {
    return Connection{url(parameters)}.exec("SHOW " + setting).value<std::string>();
  }
};

TEST_F(Conninfo, DefaultsYieldToAServiceFileAndTheEnvironment) {
  using tool::setting_in_effect;
  const TemporaryDirectory directory;
  const std::string file =
      directory.write("services", "[shop]\nconnect_timeout=3\nkeepalives_idle=77\n");
  setenv("PGSERVICEFILE", file.c_str(), 1);
  EXPECT_EQ(setting_in_effect(conninfo, "connect_timeout"), "10");
  EXPECT_EQ(setting_in_effect(conninfo + " service=shop", "connect_timeout"), "3");
  EXPECT_EQ(setting_in_effect(url("service=shop"), "keepalives_idle"), "77");
  EXPECT_EQ(setting_in_effect(url("service=shop"), "keepalives_count"), "4");
  EXPECT_EQ(setting_in_effect(url("service=shop&connect_timeout=5"), "connect_timeout"), "5");
  setenv("PGCONNECT_TIMEOUT", "7", 1);
  EXPECT_EQ(setting_in_effect(conninfo, "connect_timeout"), "7");
  setenv("PGSERVICE", "shop", 1);
  EXPECT_EQ(setting_in_effect(conninfo, "connect_timeout"), "3");
  EXPECT_TRUE(contains(
      thrown_by<ConnectionFailed>([&] { Connection{conninfo + " service=absent"}; }).what(),
      "absent"));
}

TEST_F(Conninfo, PrismasOwnParametersAreAccepted) {
  EXPECT_EQ(shown("schema=public&connection_limit=5&pool_timeout=2&socket_timeout=3&pgbouncer=true"
                  "&statement_cache_size=0&max_connection_lifetime=1&max_idle_connection_lifetime=1"
                  "&sslaccept=accept_invalid_certs&sslidentity=me.p12&application_name=till",
                  "application_name"),
            "till");
  EXPECT_NO_THROW(Pool{"postgresql://app:a?schema=b@db/shop?schema=public"});
  EXPECT_THROW(Pool{url("shema=public")}, UsageError);
}

TEST_F(Conninfo, PrismasSchemaIsTheSearchPath) {
  admin.exec_script(R"(CREATE SCHEMA "My ""Shop\"; CREATE TABLE "My ""Shop\".carts ())");
  const std::string parameters = "options=-clock_timeout%3D7&schema=My%20%22Shop%5C";
  EXPECT_TRUE(Connection{url(parameters)}.exec("TABLE carts").empty());
  EXPECT_TRUE(Connection{tool::with_settings(url(parameters), {})}.exec("TABLE carts").empty());
  EXPECT_EQ(shown(parameters, "lock_timeout"), "7ms");
}

TEST_F(Conninfo, PrismasCheckOfTheCertificateIsKept) {
  const std::string strict = url("sslmode=require&sslaccept=strict&sslcert=ca.pem");
  EXPECT_EQ(tool::setting_in_effect(strict, "sslmode"), "verify-full");
  EXPECT_EQ(tool::setting_in_effect(strict, "sslrootcert"), "ca.pem");
  EXPECT_EQ(tool::setting_in_effect(url("sslcert=me.pem"), "sslcert"), "me.pem");
}

}  // namespace
}  // namespace unknot::test
