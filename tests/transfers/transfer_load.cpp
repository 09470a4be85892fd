// transfer_load CONNINFO SEED ACCOUNTS TRANSFERS_PER_THREAD
// Makes random transfers from 16 threads, and prints how many were applied and how many refused.
#include <atomic>
#include <iostream>
#include <random>
#include <thread>
#include <vector>

#include <unknot/unknot.hpp>

int main(int argc, char** argv) {
  const std::vector<std::string> arguments{argv, argv + argc};
  const auto seed = static_cast<unsigned>(std::stoi(arguments.at(2)));
  const int accounts = std::stoi(arguments.at(3));
  const int transfers = std::stoi(arguments.at(4));

  unknot::Pool pool{arguments.at(1)};
  unknot::TransferBatcher batcher{pool};
  std::atomic<int> applied = 0;
  std::atomic<int> refused = 0;

  const auto call = [&](unsigned thread) {
    std::mt19937 random{(seed * 100) + thread};
    std::uniform_int_distribution<int> account{1, accounts};
    std::uniform_int_distribution<int> cents{100, 599};
    for (int sent = 0; sent < transfers; ++sent) {
      const unknot::Transfer request{
          .from = account(random),
          .to = account(random),
          .amount = unknot::Decimal{std::to_string(cents(random)).insert(1, ".")}};
      const auto joined = [&](unknot::Transaction& tx) {
        return unknot::transfer(tx, {}, request);
      };
      const auto result =
          sent % 50 == 0 ? unknot::transact(pool, joined) : batcher.transfer(request);
      ++(result.ok() ? applied : refused);
    }
  };
  std::vector<std::jthread> threads;
  threads.reserve(16);
  for (unsigned thread = 0; thread < 16; ++thread) {
    threads.emplace_back(call, thread);
  }
  threads.clear();
  std::cout << applied << ' ' << refused << '\n';
}
