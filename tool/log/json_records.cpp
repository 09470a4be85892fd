#include "log/json_records.hpp"

#include <array>
#include <string>

#ifdef __SSE2__
#define RAPIDJSON_SSE2
#endif
#include <rapidjson/reader.h>

#include "log/phrases.hpp"

namespace unknot::tool::logs {
namespace {

constexpr std::size_t deepest_json = 32;
constexpr std::size_t longest_json_string = 256U << 20U;

// The names of the members below are RapidJSON's.
// NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

class PieceStream {
 public:
  using Ch = char;

  PieceStream(std::string_view start, const JsonRecords::More& more)
      : next_(start.data()), end_(start.data() + start.size()), more_(&more) {}

  [[gnu::always_inline]] char Peek() { return next_ != end_ || fetch() ? *next_ : '\0'; }
  [[gnu::always_inline]] char Take() { return next_ != end_ || fetch() ? *next_++ : '\0'; }
  static std::size_t Tell() { return 0; }
  static char* PutBegin() { return nullptr; }
  static void Put(char /*byte*/) {}
  static std::size_t PutEnd(char* /*begin*/) { return 0; }

  [[nodiscard]] std::string_view rest() const { return {next_, end_}; }

 private:
  [[gnu::noinline]] bool fetch() {
    while (next_ == end_) {
      const std::optional<std::string_view> piece = (*more_)();
      if (!piece) {
        return false;
      }
      next_ = piece->data();
      end_ = piece->data() + piece->size();
    }
    return true;
  }

  const char* next_;
  const char* end_;
  const JsonRecords::More* more_;
};

}  // namespace

/// An object is a record if it has a message and is not the value of another's field. Otherwise its
/// fields go to the one around it.
class JsonRecords::Parser : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Parser> {
 public:
  Outcome read(std::string_view start, const More& more, const RecordSink& sink) {
    constexpr unsigned flags =
        rapidjson::kParseStopWhenDoneFlag | rapidjson::kParseNumbersAsStringsFlag;
    sink_ = &sink;
    depth_ = 0;
    bytes_since_value_ = 0;
    Outcome outcome;
    if (more) {
      const More bounded = [&] {
        const auto piece = bytes_since_value_ < longest_json_string ? more() : std::nullopt;
        bytes_since_value_ += piece.value_or("").size();
        return piece;
      };
      PieceStream stream{start, bounded};
      outcome.is_whole = !reader_.Parse<flags>(stream, *this).IsError();
      outcome.rest = stream.rest();
    } else {
      // In place it goes 16 bytes at a time, which is several times as fast, and reads past the
      // end.
      copy_.assign(start).append(32, '\0');
      rapidjson::InsituStringStream stream{copy_.data()};
      outcome.is_whole =
          !reader_.Parse<flags | rapidjson::kParseInsituFlag>(stream, *this).IsError();
      outcome.rest = start.substr(std::min(stream.Tell(), start.size()));
    }
    while (depth_ > 0) {
      close();
    }
    return outcome;
  }

  bool StartObject() { return open(false); }
  bool StartArray() { return open(true); }
  bool EndObject(rapidjson::SizeType /*members*/) { return close(); }
  bool EndArray(rapidjson::SizeType /*elements*/) { return close(); }

  bool Key(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    // An export has the same few names over and over.
    const std::string_view name{text, length};
    auto& [known, field] = names_.at(slot_of(name));
    if (known != name || name.empty()) {
      known = name;
      field = field_named(name);
    }
    innermost().key = field;
    return true;
  }

  bool String(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    bytes_since_value_ = 0;
    Level& level = innermost();
    if (!level.is_array) {
      level.record.set(level.key, {text, length});
    } else {
      element_.clear();
      element_.set(level.key == Field::message ? Field::message : Field::other, {text, length});
      (*sink_)(element_);
    }
    return true;
  }

  bool RawNumber(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    Level& level = innermost();
    if (!level.is_array) {
      level.record.set(level.key == Field::weak_message ? Field::other : level.key, {text, length});
    } else if (level.key == Field::message && level.bytes.size() < longest_json_string) {
      level.bytes += static_cast<char>(number_in({text, length}));  // journald, if it is not UTF-8
    }
    return true;
  }

 private:
  struct Level {
    Record record;
    std::string bytes;
    Field key = Field::other;  ///< for an array, the one that it is the value of
    bool is_array = false;
  };

  [[nodiscard]] std::size_t slot_of(std::string_view name) const {
    const auto byte = [&](std::size_t at) -> std::size_t {
      return static_cast<unsigned char>(name[at]);
    };
    const std::size_t size = name.size();
    return size == 0 ? 0
                     : ((size * 131) + (byte(0) * 31U) + (byte(size / 2) * 7U) + byte(size - 1)) %
                           names_.size();
  }

  Level& innermost() { return levels_.at(depth_ - 1); }

  bool open(bool is_array) {
    if (depth_ == levels_.size()) {
      return false;
    }
    const Field key = is_array && depth_ > 0 ? innermost().key : Field::other;
    Level& level = levels_.at(depth_++);
    level.record.clear();
    level.bytes.clear();
    level.key = key;
    level.is_array = is_array;
    return true;
  }

  bool close() {
    const Level& level = levels_.at(--depth_);
    const Record& record = level.record;
    const bool stands_alone = depth_ == 0 || innermost().is_array;
    if (!level.bytes.empty() && !stands_alone) {
      innermost().record.set(Field::message, level.bytes);
    } else if (depth_ > 0 && !record[Field::name].empty() && record.message().empty()) {
      innermost().record.set(field_named(record[Field::name]), record[Field::value]);
    } else if (stands_alone && (depth_ == 0 || !has_only_details(record))) {
      (*sink_)(record);
    } else {
      innermost().record.absorb(record);
    }
    return true;
  }

  /// Supabase puts them in arrays beside the message.
  static bool has_only_details(const Record& record) {
    return record.message().empty() && !record[Field::severity].empty();
  }

  rapidjson::Reader reader_;
  std::string copy_;
  std::size_t bytes_since_value_ = 0;
  const RecordSink* sink_ = nullptr;
  std::array<Level, deepest_json> levels_;
  std::size_t depth_ = 0;
  Record element_;
  std::array<std::pair<std::string, Field>, 509> names_;
};

// NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

JsonRecords::JsonRecords() : parser_(std::make_unique<Parser>()) {}
JsonRecords::~JsonRecords() = default;

JsonRecords::Outcome JsonRecords::read(std::string_view start, const More& more,
                                       const RecordSink& sink) {
  return parser_->read(start, more, sink);
}

}  // namespace unknot::tool::logs
