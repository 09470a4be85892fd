// A database that is dropped when this object goes, or on Ctrl-C.
#pragma once

#include <string>

#include "system/cleanup.hpp"

namespace unknot::tool {

class ScratchDatabase {
 public:
  /// `server` is a connection string for any database on the server.
  explicit ScratchDatabase(std::string server, const std::string& template_name = "template0");

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string conninfo() const;

 private:
  void create(const std::string& template_name) const;
  void drop() const;

  std::string server_;
  std::string name_;
  Cleanup cleanup_;
};

}  // namespace unknot::tool
