#pragma once

#include <array>

#include "sim/importers/training/schedule.hpp"

namespace collsim::training {

/// Kernels that follow each other on a GPU.
struct Work {
  double seconds = 0;
  double kernels = 0;

  Work operator+(Work other) const { return {seconds + other.seconds, kernels + other.kernels}; }
  Work operator*(double factor) const { return {seconds * factor, kernels * factor}; }
};

/// By Direction.
using Works = std::array<Work, 2>;

/// Attention, a feed-forward part or the head. A tensor group splits all but `norm`, which includes
/// the residual sum. `first` and `last` are matrix products, in forward order.
struct Block {
  Works norm{}, first{}, middle{}, last{};
};

/// The times of one micro-batch's kernels on one rank.
class Kernels {
 public:
  explicit Kernels(const Setup& setup) : setup_(&setup), gpu_(&setup.gpu) {}

  Works embedding() const;
  Block attention() const;
  /// With experts, only the shared ones.
  Block feed_forward(bool with_experts) const;
  /// At the mean load.
  Works routed_experts() const;
  Block head() const;
  Work update(int stage) const;

 private:
  /// So many products of a rows x depth matrix with a depth x columns one, in one kernel.
  struct Product {
    double rows, depth, columns;
    double number = 1;
  };

  Work product(const Product& size, bool in_fp8, double output_bytes) const;
  Works linear(const Product& size, bool in_fp8) const;
  Work stream(double bytes, double kernels = 1) const;
  Works elementwise(double elements, double forward_accesses, double backward_accesses,
                    double kernels = 1) const;
  Works scores() const;
  Block perceptron(double tokens, double width, double number) const;

  const Setup* setup_;
  const Gpu* gpu_;
};

}  // namespace collsim::training
