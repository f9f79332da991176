#pragma once

#include <cstddef>
#include <cstdint>

#include "native/length_error.hpp"

namespace collsim::native {

/// Whoever waits for operations.
class Owner {
 public:
  Owner() = default;
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  virtual ~Owner() = default;

  /// May come at once, or from any poll. It must only take note, and start nothing.
  virtual void finished(int id) = 0;

  /// One of its receives finished without its data, because the message had another length.
  bool met_wrong_length = false;
};

struct Operation {
  Owner* owner = nullptr;
  int id = 0;

  void finish() const { owner->finished(id); }
};

/// Messages between two ranks with one label match in posting order.
struct Label {
  enum class Purpose : std::uint8_t { host, device, answer, fallback };

  /// 0 for blocking calls. Each persistent request has one of its own.
  std::uint32_t context = 0;
  std::int32_t tag = 0;
  std::uint16_t round = 0;  ///< counts the context's calls
  Purpose purpose = Purpose::host;

  bool operator==(const Label&) const = default;
};

/// A send or a receive. Both ends give the same length. It must stay where it is until it finishes.
struct Transfer : Operation {
  std::byte* data = nullptr;
  std::size_t bytes = 0;
  int peer = 0;
  Label label{};
  /// A receive may leave its data in the sender's memory. See NodeLink::view.
  bool may_borrow = false;

  // The links' own.
  std::size_t moved = 0;
  int pieces = 0;  ///< still unfinished
  bool cleared = false;
  std::uint64_t content = 0;
  Transfer* next = nullptr;

  /// Only an algorithm's own receives can go on without their data.
  void note_wrong_length() const {
    if (label.purpose != Label::Purpose::host) throw LengthError();
    owner->met_wrong_length = true;
  }
};

}  // namespace collsim::native
