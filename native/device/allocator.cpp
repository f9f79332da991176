#include "native/device/allocator.hpp"

#include <fmt/format.h>

#include <bit>

#include "common/error.hpp"

namespace collsim::native {

void Block::Return::operator()(std::byte* memory) const {
  if (place == Place::host) {
    std::free(memory);
  } else {
    allocator->spare_[{device, place, bytes}].push_back(memory);
  }
}

Allocator::~Allocator() {
  for (const auto& [kind, blocks] : spare_) {
    const auto& [device, place, bytes] = kind;
    for (std::byte* memory : blocks) device->release(place, memory);
  }
}

Block Allocator::take(Place place, std::size_t bytes) {
  // Four sizes to an octave, so that blocks fit again and little is wasted.
  constexpr std::size_t page = 4096;
  const std::size_t step = std::max(page, std::bit_floor(bytes) / 4);
  bytes = std::max(page, (bytes + step - 1) / step * step);
  std::byte* memory = nullptr;
  if (place == Place::host) {
    memory = static_cast<std::byte*>(std::aligned_alloc(page, bytes));
    if (memory == nullptr) {
      throw RunError(fmt::format("out of memory for {} bytes; use a smaller size", bytes));
    }
  } else if (std::vector<std::byte*>& spare = spare_[{device_, place, bytes}]; spare.empty()) {
    memory = device_->allocate(place, bytes);
    if (place == Place::device) starts_[memory + bytes] = memory;
  } else {
    memory = spare.back();
    spare.pop_back();
  }
  return {{memory, {this, device_, place, bytes}}};
}

bool Allocator::owns(const std::byte* address) const {
  const auto block = starts_.upper_bound(address);
  return block != starts_.end() && !std::less{}(address, block->second);
}

}  // namespace collsim::native
