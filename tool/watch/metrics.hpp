// Serves /metrics for Prometheus, from a fresh snapshot at each scrape.
#pragma once

#include <memory>
#include <string>

#include "monitor/probe.hpp"

namespace prometheus {
class Collectable;
class Exposer;
}  // namespace prometheus

namespace unknot::tool::watch {

class MetricsServer {
 public:
  /// A port alone is on loopback. `probe` must outlive it. Throws UsageError.
  MetricsServer(const std::string& address, monitor::Probe& probe);
  MetricsServer(const MetricsServer&) = delete;
  MetricsServer& operator=(const MetricsServer&) = delete;
  ~MetricsServer();

  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  std::shared_ptr<prometheus::Collectable> collector_;
  std::unique_ptr<prometheus::Exposer> exposer_;
  std::string url_;
};

}  // namespace unknot::tool::watch
