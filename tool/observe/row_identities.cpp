#include "observe/row_identities.hpp"

namespace unknot::tool {

RowIdentity RowIdentities::follow(std::uint64_t table, const HeapChange& change) {
  using Kind = HeapChange::Kind;
  if (change.kind == Kind::bulk_insert) {
    return {next_number_++, change.xid};  // the record does not say where
  }
  const RowIdentity row = change.kind == Kind::insert ? RowIdentity{next_number_++, change.xid}
                                                      : at(table, change.address);
  if (change.kind == Kind::insert || change.kind == Kind::update) {
    versions_[table][change.new_address.number()] = {row};
  }
  // The old address stays, since the update may be rolled back.
  if (change.kind == Kind::update) {
    versions_[table][change.address.number()] = {row, change.new_address.number()};
  }
  return row;
}

RowIdentity RowIdentities::at(std::uint64_t table, TupleAddress address) const {
  if (const auto of_table = versions_.find(table); of_table != versions_.end()) {
    if (const auto known = of_table->second.find(address.number());
        known != of_table->second.end()) {
      return known->second.row;
    }
  }
  return {address.number()};
}

TupleAddress RowIdentities::latest(std::uint64_t table, TupleAddress address) const {
  const auto of_table = versions_.find(table);
  if (of_table == versions_.end()) {
    return address;
  }
  const auto& versions = of_table->second;
  for (auto version = versions.find(address.number());
       version != versions.end() && version->second.successor != 0;
       version = versions.find(address.number())) {
    address = TupleAddress::from_number(version->second.successor);
  }
  return address;
}

}  // namespace unknot::tool
