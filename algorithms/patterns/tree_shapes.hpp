#pragma once

#include <array>
#include <bit>

namespace collsim {

/// A member's neighbours in a binary tree. A missing one is `none`.
struct TreeLinks {
  static constexpr int none = -1;

  int parent = none;
  std::array<int, 2> children{none, none};

  bool operator==(const TreeLinks&) const = default;
};

constexpr int lowest_bit(int value) {
  return value & -value;
}

/// The largest power of two that is at most `value`; 0 for 0.
constexpr int highest_bit(int value) {
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(value)));
}

/// log2, rounded up.
constexpr int doublings_to_reach(int value) {
  return static_cast<int>(std::bit_width(static_cast<unsigned>(value - 1)));
}

/// The in-order binary tree: member 0 is the root and has one child, and odd members are leaves.
/// Its depth is doublings_to_reach(size).
constexpr TreeLinks binary_tree(int member, int size) {
  if (member == 0) {
    return {.children = {size > 1 ? highest_bit(size - 1) : TreeLinks::none, TreeLinks::none}};
  }
  const int bit = lowest_bit(member);
  const int above = (member - bit) | (2 * bit);
  TreeLinks links{.parent = above < size ? above : member - bit};
  if (bit == 1) return links;
  links.children[0] = member - (bit / 2);
  int offset = bit / 2;
  while (member + offset >= size) offset /= 2;
  if (offset > 0) links.children[1] = member + offset;
  return links;
}

/// Tree 0 or 1 of NCCL's pair. The second is the first one mirrored, or shifted by one for an odd
/// size, so that no member has two children in both.
constexpr TreeLinks double_binary_tree(int tree, int member, int size) {
  if (tree == 0) return binary_tree(member, size);
  const bool mirrored = size % 2 == 0;
  const auto renamed = [&](int other) {
    if (other == TreeLinks::none) return other;
    return mirrored ? size - 1 - other : (other + 1) % size;
  };
  const TreeLinks links =
      binary_tree(mirrored ? renamed(member) : (member + size - 1) % size, size);
  return {renamed(links.parent), {renamed(links.children[0]), renamed(links.children[1])}};
}

}  // namespace collsim
