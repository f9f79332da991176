#include "common/input/yaml_limits.hpp"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <sstream>
#include <utility>
#include <vector>

namespace collsim {
namespace {

class YamlMeter : public YAML::EventHandler {
 public:
  explicit YamlMeter(const YamlLimits& limits) : limits_(limits) {}

 private:
  using Mark = YAML::Mark;
  using Anchor = YAML::anchor_t;
  using Style = YAML::EmitterStyle::value;
  using Text = std::string;

  static constexpr std::size_t deepest = 32;

  struct Extent {
    std::uint64_t nodes = 0;
    std::uint64_t bytes = 0;
    std::size_t depth = 0;
  };
  struct Open {
    Anchor anchor = YAML::NullAnchor;
    Extent before;
    std::size_t depth_inside = 0;
  };

  /// At a comma outside brackets, yaml-cpp starts empty documents without end.
  void OnDocumentStart(const Mark& mark) override {
    if (std::exchange(last_start_, mark.pos) == mark.pos) {
      throw YAML::ParserException(mark, "stray punctuation");
    }
    anchors_.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const Mark& mark, Anchor anchor) override { OnScalar(mark, {}, anchor, {}); }
  void OnScalar(const Mark& mark, const Text& /*tag*/, Anchor anchor, const Text& value) override {
    add(mark, anchors_[anchor] = {1, value.size(), 0});
  }
  void OnAlias(const Mark& mark, Anchor anchor) override {
    if (!anchors_.contains(anchor)) {
      throw YamlLimits::Passed(mark, "an anchor cannot refer to itself; remove this alias");
    }
    add(mark, anchors_[anchor]);
  }
  void OnSequenceStart(const Mark& mark, const Text& /*tag*/, Anchor anchor,
                       Style /*style*/) override {
    open_.push_back({anchor, total_});
    add(mark, {1, 0, 0});
  }
  void OnSequenceEnd() override {
    const auto [anchor, before, depth_inside] = open_.back();
    open_.pop_back();
    anchors_[anchor] = {total_.nodes - before.nodes, total_.bytes - before.bytes, depth_inside + 1};
    add({}, {0, 0, depth_inside + 1});
  }
  void OnMapStart(const Mark& mark, const Text& tag, Anchor anchor, Style style) override {
    OnSequenceStart(mark, tag, anchor, style);
  }
  void OnMapEnd() override { OnSequenceEnd(); }

  void add(const Mark& mark, const Extent& extent) {
    if (open_.size() + extent.depth > deepest) {
      throw YamlLimits::Passed(
          mark,
          fmt::format("nested too deeply, past {} levels; look for unclosed brackets", deepest));
    }
    if (!open_.empty())
      open_.back().depth_inside = std::max(open_.back().depth_inside, extent.depth);
    total_.nodes += extent.nodes;
    total_.bytes += extent.bytes;
    if (total_.nodes > limits_.nodes || total_.bytes > limits_.mib << 20) {
      throw YamlLimits::Passed(
          mark, fmt::format("more than {} keys and values or {} MiB, with aliases written out; use "
                            "ranges in place of long lists",
                            limits_.nodes, limits_.mib));
    }
  }

  YamlLimits limits_;
  Extent total_;
  std::vector<Open> open_;
  std::map<Anchor, Extent> anchors_;  ///< those that have ended
  int last_start_ = -1;
};

}  // namespace

void YamlLimits::check(const std::string& text) const {
  // yaml-cpp's scanner takes in all of these before its parser reports the first.
  int open_brackets = 0;
  for (const char letter : text) {
    open_brackets += letter == '[' || letter == '{' ? 1 : 0;
    open_brackets -= letter == ']' || letter == '}' ? 1 : 0;
    if (open_brackets < 10'000) continue;
    throw Passed(YAML::Mark::null_mark(), "nested too deeply; look for unclosed brackets");
  }
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  for (YamlMeter meter(*this); parser.HandleNextDocument(meter);) {
  }
}

}  // namespace collsim
