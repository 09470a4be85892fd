#include "capture/notes.hpp"

#include <fstream>

#include <fcntl.h>

#include "support/database.hpp"
#include "support/program.hpp"

namespace unknot::test {
namespace {

class PreloadNotes : public testing::Test {
 protected:
  void SetUp() override { notes.watch(7); }

  void write(const std::string& text) { std::ofstream{path, std::ios::app} << text; }

  void announce(const std::string& sql, int line) {
    write(R"({"pid":7,"sql":")" + sql + R"(","stack":[["/a.js",)" + std::to_string(line) +
          ",\"\"]]}\n");
  }

  std::string place_of(std::string_view sql) {
    const tool::SharedSite site = notes.site_of_request(7, sql);
    return site ? site->place() : "";
  }

  TemporaryDirectory directory;
  std::string path = directory.write("notes", "");
  tool::Notes notes{tool::FileDescriptor{open(path.c_str(), O_RDONLY | O_CLOEXEC)}};
};

TEST_F(PreloadNotes, PipelinedRequestsGetTheirOwnLines) {
  announce("update a", 1);
  announce("never sent", 2);
  announce("update a", 3);
  EXPECT_EQ(place_of("update a set b"), "/a.js:1");
  EXPECT_EQ(place_of("the driver's own"), "");
  EXPECT_EQ(place_of("update a set b"), "/a.js:3");
  EXPECT_EQ(place_of("never sent"), "");
}

TEST_F(PreloadNotes, ASpanLastsUntilItIsClosed) {
  write(R"({"pid":7,"stack":[["/a.py",)");
  EXPECT_EQ(place_of("BEGIN"), "");
  write("4,\"\"]]}\n{\"pid\":8}\n");
  EXPECT_EQ(place_of("BEGIN"), "/a.py:4");
  EXPECT_EQ(place_of("UPDATE"), "/a.py:4");
  write("{\"pid\":7}\n");
  EXPECT_EQ(place_of("COMMIT"), "");
}

TEST_F(PreloadNotes, ADamagedOneGivesNoLineRatherThanAWrongOne) {
  for (const char* damaged :
       {"{\"pid\":", "[]", R"({"pid":7,"stack":[[1]]})", "\xFF", R"({"pid":7,"stack":3})"}) {
    write(R"({"pid":7,"stack":[["/a.py",4,""]]})"
          "\n" +
          std::string{damaged} + '\n');
    EXPECT_EQ(place_of("SELECT"), "") << damaged;
  }
}

}  // namespace
}  // namespace unknot::test
