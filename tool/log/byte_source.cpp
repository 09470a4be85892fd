#include "log/byte_source.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>
#include <unistd.h>

#include <unknot/error.hpp>

#include "system/file_descriptor.hpp"

namespace unknot::tool::logs {
namespace {

constexpr std::size_t block_size = 128U << 10U;
constexpr int deepest_archive = 3;

/// On some processors the kernel fills it four times as fast as libarchive's, which is not aligned.
struct alignas(4096) Block {
  std::array<char, block_size> bytes;
};

/// Reads as the current member. A file that is no archive has one.
class Archive : public ByteSource {
 public:
  explicit Archive(int file) : Archive() {
    file_ = file;
    block_ = std::make_unique_for_overwrite<Block>();
    const auto pull = [](archive* handle, void* self, const void** bytes) -> la_ssize_t {
      auto& that = *static_cast<Archive*>(self);
      *bytes = that.block_->bytes.data();
      const ssize_t count = ::read(that.file_, that.block_->bytes.data(), block_size);
      if (count < 0) {
        archive_set_error(handle, errno, "%s", std::generic_category().message(errno).c_str());
      }
      return count;
    };
    const auto seek = [](archive* /*handle*/, void* self, la_int64_t offset, int from) {
      return static_cast<la_int64_t>(lseek(static_cast<Archive*>(self)->file_, offset, from));
    };
    archive_read_set_seek_callback(handle_.get(), lseek(file, 0, SEEK_CUR) == 0 ? +seek : nullptr);
    is_open_ = archive_read_open(handle_.get(), this, nullptr, pull, nullptr) >= ARCHIVE_WARN;
  }

  explicit Archive(ByteSource& outer) : Archive() {
    const auto pull = [](archive* /*inner*/, void* source, const void** bytes) {
      const std::string_view block = static_cast<ByteSource*>(source)->next_block();
      *bytes = block.data();
      return static_cast<la_ssize_t>(block.size());
    };
    is_open_ = archive_read_open(handle_.get(), &outer, nullptr, pull, nullptr) >= ARCHIVE_WARN;
  }

  /// Null at the end, and after damage.
  archive_entry* next_member() {
    archive_entry* member = nullptr;
    const int status = is_open_ ? archive_read_next_header(handle_.get(), &member) : ARCHIVE_FATAL;
    if (status < ARCHIVE_WARN) {
      note_damage();
    }
    return status == ARCHIVE_OK || status == ARCHIVE_WARN ? member : nullptr;
  }

  std::string_view next_block() override {
    const void* bytes = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    while (size == 0 && damage_.empty()) {
      const int status = archive_read_data_block(handle_.get(), &bytes, &size, &offset);
      if (status == ARCHIVE_EOF) {
        return {};
      }
      if (status != ARCHIVE_OK) {
        note_damage();
        return {};
      }
    }
    return {static_cast<const char*>(bytes), size};
  }

  [[nodiscard]] std::string damage() const override { return damage_; }
  [[nodiscard]] bool is_one_file() const {
    return archive_format(handle_.get()) == ARCHIVE_FORMAT_RAW;
  }
  [[nodiscard]] std::uint64_t stored_bytes_read() const {
    return static_cast<std::uint64_t>(archive_filter_bytes(handle_.get(), -1));
  }

 private:
  /// Not all that libarchive knows: some formats are plain text, and some filters start programs.
  Archive() {
    for (const auto support :
         {archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
          archive_read_support_filter_xz, archive_read_support_filter_zstd,
          archive_read_support_filter_lz4, archive_read_support_format_tar,
          archive_read_support_format_zip, archive_read_support_format_7zip,
          archive_read_support_format_raw, archive_read_support_format_empty}) {
      support(handle_.get());
    }
  }

  void note_damage() {
    const char* reason = archive_error_string(handle_.get());
    if (damage_.empty()) {
      damage_ = reason != nullptr ? reason : "it ends too soon";
    }
  }

  std::unique_ptr<archive, int (*)(archive*)> handle_{archive_read_new(), archive_read_free};
  bool is_open_ = false;
  int file_ = -1;
  std::unique_ptr<Block> block_;
  std::string damage_;
};

class Decoder : public ByteSource {
 public:
  Decoder(ByteSource& encoded, const std::string& encoding)
      : encoded_(encoded), converter_(iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
      throw UsageError{{.message = fmt::format("--encoding: \"{}\" is not known", encoding),
                        .hint = "Use a name from `iconv -l`, such as UTF-16 or WINDOWS-1251."}};
    }
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() override { iconv_close(converter_); }

  std::string_view next_block() override {
    constexpr auto failed = static_cast<std::size_t>(-1);
    for (std::string_view block = encoded_.next_block(); !block.empty();
         block = encoded_.next_block()) {
      // A character grows to at most four times its size. One that is cut waits for its rest.
      pending_ += block;
      decoded_.resize(4 * pending_.size());
      char* in = pending_.data();
      char* out = decoded_.data();
      std::size_t left = pending_.size();
      std::size_t room = decoded_.size();
      while (left > 0 && iconv(converter_, &in, &left, &out, &room) == failed && errno == EILSEQ) {
        ++in;  // a stray byte does no harm
        --left;
      }
      pending_.erase(0, pending_.size() - left);
      if (out != decoded_.data()) {
        return {decoded_.data(), out};
      }
    }
    return {};
  }

  [[nodiscard]] std::string damage() const override { return encoded_.damage(); }

 private:
  ByteSource& encoded_;
  iconv_t converter_;
  std::string pending_;
  std::string decoded_;
};

/// Stands for a file that is empty, or for what could not be read of one.
class Nothing : public ByteSource {
 public:
  explicit Nothing(std::string damage) : damage_(std::move(damage)) {}
  std::string_view next_block() override { return {}; }
  [[nodiscard]] std::string damage() const override { return damage_; }

 private:
  std::string damage_;
};

using ReadMember = std::function<void(const std::string& name, bool is_in_archive, ByteSource&)>;

void read_members(Archive& files, const std::string& name, int depth, const ReadMember& read) {
  if (depth > deepest_archive) {
    throw UsageError{
        {.message = fmt::format("{} is more than {} archives deep", name, deepest_archive),
         .hint = "Unpack it first."}};
  }
  bool has_read = false;
  while (archive_entry* member = files.next_member()) {
    if (files.is_one_file()) {
      read(name, depth > 0, files);
      return;
    }
    if (archive_entry_filetype(member) == AE_IFREG) {
      const char* path = archive_entry_pathname(member);
      Archive inner{static_cast<ByteSource&>(files)};
      read_members(inner, fmt::format("{}/{}", name, path != nullptr ? path : "?"), depth + 1,
                   read);
      has_read = true;
    }
  }
  if (!has_read || !files.damage().empty()) {
    Nothing nothing{files.damage()};
    read(name, depth > 0, nothing);
  }
}

}  // namespace

void for_each_text(const std::string& path, const std::optional<std::string>& encoding,
                   const std::function<void(const Text&)>& read) {
  const FileDescriptor file{path == "-" ? dup(STDIN_FILENO)
                                        : open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (file.get() < 0) {
    throw UsageError{
        {.message = fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)),
         .hint = "Name a log file or a folder that you may read, or - for standard input."}};
  }
  Archive files{file.get()};
  const auto stored_bytes_read = [&] { return files.stored_bytes_read(); };
  const auto read_member = [&](const std::string& name, bool is_in_archive, ByteSource& bytes) {
    std::optional<Decoder> decoder;
    read({name, is_in_archive, encoding ? decoder.emplace(bytes, *encoding) : bytes,
          stored_bytes_read});
  };
  read_members(files, path == "-" ? "standard input" : path, 0, read_member);
}

}  // namespace unknot::tool::logs
