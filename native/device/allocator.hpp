#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "native/device/device.hpp"

namespace collsim::native {

class Allocator;

/// Memory that goes back to its allocator.
struct Block {
  struct Return {
    Allocator* allocator;
    Device* device;
    Place place;
    std::size_t bytes;

    void operator()(std::byte* memory) const;
  };

  std::unique_ptr<std::byte, Return> memory;

  std::byte* data() const { return memory.get(); }
};

/// Keeps the device and pinned blocks that come back. They are slow to get, and other processes may
/// still have them open.
class Allocator {
 public:
  Allocator() = default;
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  ~Allocator();

  /// The device of the blocks that follow. Needed for any place but the host.
  void use(Device& device) { device_ = &device; }
  Block take(Place place, std::size_t bytes);
  /// Whether the block can stand in for one that `take` would give.
  bool fits(const Block& block, Place place, std::size_t bytes) const {
    const Block::Return& kind = block.memory.get_deleter();
    return block.memory && kind.place == place && kind.bytes >= bytes &&
           (place != Place::device || kind.device == device_);
  }
  /// Whether the address lies in one of its device blocks.
  bool owns(const std::byte* address) const;

 private:
  friend struct Block::Return;

  Device* device_ = nullptr;
  std::map<std::tuple<Device*, Place, std::size_t>, std::vector<std::byte*>> spare_;
  std::map<const std::byte*, const std::byte*> starts_;  ///< of the device blocks, by their ends
};

/// The scratch buffers of a context. Each keeps its memory from call to call.
class Workspace {
 public:
  explicit Workspace(Allocator& allocator) : allocator_(&allocator) {}

  std::byte* buffer(std::size_t index, Place place, std::size_t bytes) {
    if (index >= blocks_.size()) blocks_.resize(index + 1);
    if (!allocator_->fits(blocks_[index], place, bytes)) {
      blocks_[index] = {};
      blocks_[index] = allocator_->take(place, bytes);
    }
    return blocks_[index].data();
  }

 private:
  Allocator* allocator_;
  std::vector<Block> blocks_;
};

}  // namespace collsim::native
