// Reads what the preloads say about where statements come from. Safe to share between threads.
//
// A preload appends lines of JSON to one file, each before the server can answer what it is about.
// "pid" is the server's process, and a stack is a list of [path, line, function], innermost first.
//
//   {"pid":7,"stack":[...],"test":"pays"}    all that this connection now sends comes from here,
//   {"pid":7}                                until this
//   {"pid":7,"sql":"update","stack":[...]}   one request, whose text starts so. These come in the
//                                            order of sending, from drivers that queue or pipeline
#pragma once

#include <deque>
#include <mutex>

#include "capture/source_files.hpp"
#include "system/file_descriptor.hpp"

namespace unknot::tool {

class Notes {
 public:
  /// Without a file, only tags tell where a statement comes from.
  explicit Notes(FileDescriptor file = {}, SourceFiles sources = SourceFiles{});

  /// Notes on other backends, which belong to other servers, are dropped.
  void watch(int backend);
  void forget(int backend);

  /// Once for each request, in order, when the server has answered it.
  SharedSite site_of_request(int backend, std::string_view sql);
  /// For one that the server is still working on.
  SharedSite site_of_pending_request(int backend, std::string_view sql);
  SharedSite site_in_tags(std::string_view sql);

 private:
  struct Announcement {
    std::string start;
    SharedSite site;
  };
  struct Backend {
    SharedSite span{};
    std::deque<Announcement> announced{};
  };

  void read_new_notes();
  void take_note(std::string_view line);

  std::mutex mutex_;
  FileDescriptor file_;
  std::string unfinished_line_;
  SourceFiles sources_;
  std::map<int, Backend> backends_;
};

}  // namespace unknot::tool
