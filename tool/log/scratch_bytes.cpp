#include "log/scratch_bytes.hpp"

#include <algorithm>

#include <unistd.h>

#include "system/file_descriptor.hpp"

namespace unknot::tool::logs {
namespace {

constexpr std::size_t most_bytes_in_memory = 2U << 20U;
constexpr std::size_t window_margin = 128U << 10U;

}  // namespace

void ScratchBytes::add_texts(std::initializer_list<std::string_view> texts) {
  for (const std::string_view text : texts) {
    tail_.append(text);
  }
  if (tail_.size() > most_bytes_in_memory) {
    spill();
  }
}

void ScratchBytes::spill() {
  if (!file_) {
    file_.reset(std::tmpfile());
  }
  if (!file_ || std::fwrite(tail_.data(), 1, tail_.size(), file_.get()) != tail_.size() ||
      std::fflush(file_.get()) != 0) {
    throw_errno("cannot write a temporary file, which is needed to put the log in order");
  }
  spilled_ += tail_.size();
  tail_.clear();
}

std::string_view ScratchBytes::bytes_at(std::uint64_t offset, std::size_t length) {
  if (offset >= spilled_) {
    return std::string_view{tail_}.substr(offset - spilled_, length);
  }
  if (offset < window_at_ || offset + length > window_at_ + window_.size()) {
    window_at_ = offset - std::min<std::uint64_t>(offset, window_margin);
    window_.resize(std::min(offset + length + window_margin, spilled_) - window_at_);
    if (pread(fileno(file_.get()), window_.data(), window_.size(),
              static_cast<off_t>(window_at_)) != std::ssize(window_)) {
      throw_errno("cannot read a temporary file");
    }
  }
  return std::string_view{window_}.substr(offset - window_at_, length);
}

}  // namespace unknot::tool::logs
