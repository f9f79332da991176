// A kernel is bound by arithmetic or by memory, and takes a fixed time to fill and drain the GPU.
// The CPU's time to launch it is the business of StageLine.

#include "sim/importers/training/kernels.hpp"

#include <cmath>

namespace collsim::training {
namespace {

constexpr double kernel_seconds = 4e-6;
/// A multiprocessor computes a square of the output with this side at a time.
constexpr double tile = 128;
/// Libraries cut a deeper product of few tiles along its depth.
constexpr double deepest_tile = 4096;
/// Of a product whose rows do not start at multiples of 16 bytes, so that no load can be wide.
constexpr double unaligned_slowdown = 3;

Works operator+(const Works& one, const Works& other) {
  return {one[forward] + other[forward], one[backward] + other[backward]};
}

}  // namespace

Work Kernels::product(const Product& size, bool in_fp8, double output_bytes) const {
  const double outputs = size.number * size.rows * size.columns;
  if (setup_->flat_rate) return {2 * outputs * size.depth / *setup_->flat_rate};
  // On average, half of the multiprocessors idle during the last wave of tiles.
  const double idle = gpu_->multiprocessors * tile * tile * std::min(size.depth, deepest_tile);
  const double rate = gpu_->peak * gpu_->matmul_efficiency * (in_fp8 ? 2 : 1);
  const double read = size.number * size.depth * (size.rows + size.columns) *
                      (in_fp8 ? 1 : setup_->activation.real());
  // A tile is written once it is complete, so that does not overlap its arithmetic.
  return {std::max(((2 * outputs * size.depth) + idle) / rate, read / gpu_->bandwidth) +
              (outputs * output_bytes / gpu_->bandwidth) + kernel_seconds,
          1};
}

/// Its backward pass gives the input's gradient, and adds to the weights'.
Works Kernels::linear(const Product& size, bool in_fp8) const {
  const auto [tokens, inputs, outputs, number] = size;
  const double element = setup_->activation.real();
  const Works products{
      product(size, in_fp8, element),
      product({tokens, outputs, inputs, number}, in_fp8, element) +
          product({inputs, tokens, outputs, number}, in_fp8, 2 * setup_->gradient.real())};
  if (!in_fp8) return products;
  // An operand is read, and written in 8 bits both as it is and transposed.
  return products + Works{stream(number * tokens * inputs * (element + 2)),
                          stream(number * tokens * outputs * (element + 2))};
}

Work Kernels::stream(double bytes, double kernels) const {
  if (setup_->flat_rate) return {};
  return {(bytes / (gpu_->bandwidth * gpu_->memory_efficiency)) + (kernels * kernel_seconds),
          kernels};
}

/// An access is a read or a write of each element.
Works Kernels::elementwise(double elements, double forward_accesses, double backward_accesses,
                           double kernels) const {
  const double bytes = elements * setup_->activation.real();
  return {stream(bytes * forward_accesses, kernels), stream(bytes * backward_accesses, kernels)};
}

Works Kernels::scores() const {
  const Shape& shape = setup_->shape;
  const double heads = setup_->layout.micro_batch * shape.heads / setup_->layout.tensor;
  const double queries = shape.sequence / setup_->layout.context;
  const double key_size = shape.head_size + shape.rope_size;
  if (setup_->flat_rate || !gpu_->fuses_attention) {
    const double element = setup_->activation.real();
    const Work to_scores = product({queries, key_size, shape.sequence, heads}, false, element);
    const Work from_scores =
        product({queries, shape.sequence, shape.head_size, heads}, false, element);
    // The softmax reads and writes the scores, and so does their dropout, with its mask.
    return Works{to_scores + from_scores, (to_scores + from_scores) * 2} +
           elementwise(heads * queries * shape.sequence, 4.5, 5.5, 2);
  }
  // The causal mask leaves the tiles up to the diagonal. The last wave idles as in a product.
  const double keys = std::min(shape.sequence, (shape.sequence + tile) / 2);
  const double rows = (heads * queries) + (gpu_->multiprocessors * tile / 2);
  const double seconds =
      2 * rows * keys * (key_size + shape.head_size) / (gpu_->peak * gpu_->attention_efficiency);
  // The backward pass computes the scores again: five products for the forward pass's two.
  return Works{Work{seconds}, Work{2.5 * seconds}} +
         elementwise(heads * queries * shape.head_size, 4, 8);
}

Works Kernels::embedding() const {
  return elementwise(setup_->tokens() * setup_->shape.hidden, 2, 2) +
         Works{Work{},
               stream(2 * setup_->weights_of(Unit::embedding).dense * setup_->gradient.real())};
}

Block Kernels::attention() const {
  const Shape& shape = setup_->shape;
  const double tokens = setup_->tokens();
  const int tensor = setup_->layout.tensor;
  Block block{.norm = elementwise(setup_->own_tokens() * shape.hidden, 5, 8, 2),
              .middle = scores(),
              .last = linear({tokens, shape.value_width() / tensor, shape.hidden}, setup_->is_fp8)};
  for (const Matrix& matrix : shape.projections()) {
    block.first =
        block.first + linear({tokens, matrix.inputs, matrix.outputs / tensor}, setup_->is_fp8);
  }
  // Heads are brought into order, and turned by their positions.
  block.first =
      block.first +
      elementwise(tokens * ((shape.query_width() / tensor) + setup_->key_value_width()), 2, 2);
  return block;
}

Block Kernels::perceptron(double tokens, double width, double number) const {
  const Shape& shape = setup_->shape;
  const double own = width / setup_->layout.tensor;
  const int inputs = shape.matrices() - 1;
  if (width == 0) return {};
  return {.first = linear({tokens, shape.hidden, inputs * own, number}, setup_->is_fp8),
          .middle = elementwise(number * tokens * own, inputs + 1, (2 * inputs) + 1),
          .last = linear({tokens, own, shape.hidden, number}, setup_->is_fp8)};
}

Block Kernels::feed_forward(bool with_experts) const {
  Block block = perceptron(setup_->tokens(), setup_->shape.common_width(with_experts), 1);
  block.norm = elementwise(setup_->own_tokens() * setup_->shape.hidden, 5, 8, 2);
  return block;
}

Works Kernels::routed_experts() const {
  const Shape& shape = setup_->shape;
  const double visits = setup_->tokens() * shape.active_experts;
  const double own_experts = 1.0 * shape.experts / setup_->layout.expert;
  const Block block = perceptron(visits / own_experts, shape.expert_hidden, own_experts);
  // The router chooses, and the tokens are sorted by expert and back.
  return block.first + block.middle + block.last +
         elementwise(visits * shape.hidden / setup_->layout.tensor, 4, 4, 6);
}

Block Kernels::head() const {
  const Shape& shape = setup_->shape;
  const double own = shape.vocabulary / setup_->layout.tensor;
  Works logits = linear({setup_->tokens(), shape.hidden, own}, false);
  // A vocabulary that the tensor group cannot divide has to be padded in any case.
  if (!setup_->flat_rate && !gpu_->pads_vocabulary && own == std::floor(own) &&
      std::fmod(own, 8) != 0) {
    for (Work& work : logits) work.seconds *= unaligned_slowdown;
  }
  // The loss works in 32 bits: a cast, a softmax, and their gradients.
  return {.norm = elementwise(setup_->own_tokens() * shape.hidden, 2, 5),
          .first = logits,
          .middle = elementwise(setup_->tokens() * own, 7, 7, 4)};
}

Work Kernels::update(int stage) const {
  if (setup_->update || setup_->flat_rate) return {setup_->update.value_or(Time{}).seconds()};
  const Weights weights = setup_->weights_of_stage(stage);
  // Adam reads and writes its state, reads the gradient after its norm has, and writes the weight.
  const double each = 24 + (2 * setup_->gradient.real()) + setup_->activation.real();
  const double cleared = setup_->share_from(2, weights) * setup_->gradient.real();
  return stream((setup_->share_from(1, weights) * each) + cleared) +
         Work{gpu_->step_overhead.seconds()};
}

}  // namespace collsim::training
