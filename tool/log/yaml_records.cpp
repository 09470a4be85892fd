#include "log/yaml_records.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include <yaml.h>

#include "log/record_builder.hpp"

namespace unknot::tool::logs {
namespace {

class YamlReader {
 public:
  YamlReader(std::string_view first_line, LineReader& lines)
      : lines_(lines), line_(std::string{first_line} + '\n') {
    if (yaml_parser_initialize(&parser_) == 0) {
      throw std::bad_alloc{};
    }
    const auto pull = [](void* self, unsigned char* bytes, std::size_t room, std::size_t* count) {
      const std::string_view piece = static_cast<YamlReader*>(self)->next_piece(room);
      std::ranges::copy(piece, bytes);
      *count = piece.size();
      return 1;
    };
    yaml_parser_set_input(&parser_, pull, this);
  }
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;
  ~YamlReader() { yaml_parser_delete(&parser_); }

  bool read(const RecordSink& sink) {
    records_.start(sink);
    bool is_whole = false;
    for (yaml_event_t event; !is_whole && yaml_parser_parse(&parser_, &event) != 0;) {
      const std::unique_ptr<yaml_event_t, void (*)(yaml_event_t*)> owner{&event, yaml_event_delete};
      if (!take(event)) {
        break;
      }
      is_whole = event.type == YAML_STREAM_END_EVENT;
    }
    records_.finish();
    return is_whole;
  }

 private:
  enum class Next { element, key, value };

  std::string_view next_piece(std::size_t room) {
    if (given_ == line_.size()) {
      const auto next = lines_.next();
      line_.assign(next.value_or("")).append(next && !lines_.is_cut() ? "\n" : "");
      given_ = 0;
    }
    const std::string_view piece = std::string_view{line_}.substr(given_, room);
    given_ += piece.size();
    return piece;
  }

  /// Moves past one key or value, and returns whether it was a key.
  bool advance() {
    const Next was = nesting_.back();
    if (was != Next::element) {
      nesting_.back() = was == Next::key ? Next::value : Next::key;
    }
    return was == Next::key;
  }

  bool take(const yaml_event_t& event) {
    switch (event.type) {
      case YAML_SEQUENCE_START_EVENT:
      case YAML_MAPPING_START_EVENT: {
        const bool is_array = event.type == YAML_SEQUENCE_START_EVENT;
        advance();
        nesting_.push_back(is_array ? Next::element : Next::key);
        return records_.open(is_array);
      }
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT:
        nesting_.pop_back();
        records_.close();
        return true;
      case YAML_ALIAS_EVENT:
        advance();
        return true;
      case YAML_SCALAR_EVENT: {
        const std::string_view text{reinterpret_cast<const char*>(event.data.scalar.value),
                                    event.data.scalar.length};
        advance() ? records_.add_key(text) : records_.add_text(text);
        return true;
      }
      default:
        return true;
    }
  }

  LineReader& lines_;
  std::string line_;
  std::size_t given_ = 0;
  yaml_parser_t parser_{};
  std::vector<Next> nesting_{Next::element};
  RecordBuilder records_;
};

}  // namespace

bool starts_yaml(std::string_view line) {
  constexpr std::array<std::string_view, 6> first_keys{
      "insertId: ",         "events:", "results:", "LogFileData: ", "AdditionalDataPending: ",
      "nextBackwardToken: "};
  return std::ranges::any_of(first_keys, [&](auto key) { return line.starts_with(key); });
}

bool read_yaml(std::string_view first_line, LineReader& lines, const RecordSink& sink) {
  return YamlReader{first_line, lines}.read(sink);
}

}  // namespace unknot::tool::logs
