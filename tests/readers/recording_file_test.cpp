#include <zlib.h>

#include "readers/mutation.hpp"
#include "recording/file.hpp"
#include "recording/values.hpp"
#include "support/database.hpp"
#include "support/program.hpp"
#include "system/files.hpp"

namespace unknot::test {
namespace {

const std::string sample = UNKNOT_TEST_DATA "/released/shop.recording";

std::string unzipped(const std::string& path) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file{gzopen(path.c_str(), "rb"), &gzclose};
  std::string content(1'000'000, '\0');
  content.resize(gzfread(content.data(), 1, content.size(), file.get()));
  return content;
}

std::string refusal_of(std::string_view content) {
  const TemporaryDirectory directory;
  return thrown_by<UsageError>(
             [&] { return tool::load_recording(directory.write("file", content)); })
      .message();
}

TEST(RecordingFile, IsPrivateAndLosesNothing) {
  tool::Recording recording = tool::load_recording(sample);
  const std::string every_byte{"\0\xFF\x80'", 4};
  recording.transactions.at(0).statements.at(0).parameters = {{every_byte, 17, true},
                                                              {std::nullopt}};
  recording.databases.at(0).dump = every_byte;
  recording.gaps.insert({tool::Gap::Kind::unlogged_table, "scratch"});
  const TemporaryDirectory directory;
  const std::string first = directory.write("first", "readable by all");
  const std::string second = directory.path() / "second";
  tool::save_recording(recording, first);
  const tool::Recording loaded = tool::load_recording(first);
  tool::save_recording(loaded, second);

  EXPECT_EQ(loaded.transactions.at(0).statements.at(0).parameters.at(0).value, every_byte);
  EXPECT_EQ(loaded.databases.at(0).dump, every_byte);
  EXPECT_EQ(loaded.gaps, recording.gaps);
  EXPECT_EQ(unzipped(first), unzipped(second));
  EXPECT_EQ(std::filesystem::status(first).permissions(),
            std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
}

TEST(RecordingFile, SaysWhatIsWrongWithIt) {
  const std::string bytes = tool::read_file(sample);
  for (std::size_t length = 60; length < bytes.size(); length += 97) {
    EXPECT_TRUE(contains(refusal_of(bytes.substr(0, length)), "cut short or damaged")) << length;
  }
  std::string flipped = bytes;
  flipped[bytes.size() / 2] ^= 1;
  EXPECT_TRUE(contains(refusal_of(flipped), "cut short or damaged"));
  EXPECT_TRUE(contains(refusal_of(""), "is not a recording"));
  EXPECT_TRUE(contains(refusal_of("SELECT 1;"), "is not a recording"));
  EXPECT_TRUE(contains(refusal_of("unknot recording 2\n"), "later format"));
}

// Without its checksum, so that the damage reaches the decoder.
TEST(RecordingFile, MutatedContentIsReadOrRefused) {
  const std::string content = unzipped(sample);
  const TemporaryDirectory directory;
  std::mt19937 random{3};
  int refused = 0;
  for (int round = 0; round < 150; ++round) {
    try {
      const tool::Recording loaded =
          tool::load_recording(directory.write("file", mutated(content, random)));
      for (const auto& transaction : loaded.transactions) {
        for (const tool::Statement& statement : transaction.statements) {
          tool::rows_of(statement.answer);
        }
      }
    } catch (const UsageError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 50);
  EXPECT_LT(refused, 150);
}

}  // namespace
}  // namespace unknot::test
