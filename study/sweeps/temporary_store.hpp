#pragma once

#include "common/base/spool.hpp"
#include "study/sweeps/sweep.hpp"

namespace collsim {

/// Keeps the rows of a sweep that has no folder, until they are reported.
class TemporaryStore final : public RowStore {
 public:
  explicit TemporaryStore(std::size_t rows) : places_(rows) {}

  bool is_settled(std::size_t /*row*/, const Limits& /*limits*/) override { return false; }
  void put(std::size_t row, SweptValues /*point*/, const std::string& encoded) override {
    places_[row] = spool_.put(encoded);
  }
  Result get(std::size_t row) override { return decode_result(spool_.get(places_[row])); }

 private:
  Spool spool_;
  std::vector<Spool::Place> places_;
};

}  // namespace collsim
