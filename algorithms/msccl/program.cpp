#include "algorithms/msccl/program.hpp"

#include <fmt/format.h>
#include <pugixml.hpp>

#include <charconv>

#include "algorithms/comm.hpp"
#include "common/base/text.hpp"
#include "common/error.hpp"
#include "common/input/text_file.hpp"

namespace collsim::msccl {
namespace {

constexpr int most_gpus = 4096;
constexpr int most_chunks = 1 << 20;
constexpr std::int64_t most_chunks_in_all = 50'000'000;

class XmlReader {
 public:
  explicit XmlReader(const std::string& file) : program_{file}, text_(InputFile{file, 256}.text()) {
    for (std::size_t at = 0; (at = text_.find('\n', at)) != std::string::npos; ++at) {
      line_ends_.push_back(static_cast<std::ptrdiff_t>(at));
    }
  }

  Program read() {
    pugi::xml_document document;
    if (const pugi::xml_parse_result parsed = document.load_buffer(text_.data(), text_.size());
        !parsed) {
      program_.refuse(line_at(parsed.offset),
                      fmt::format("this is no valid XML ({}); is the file cut off?",
                                  lower_case(parsed.description())));
    }
    const pugi::xml_node algo = document.child("algo");
    if (!algo) program_.refuse(1, "there is no <algo>, so this is no MSCCL algorithm");
    read_heading(algo);
    program_.scratch_chunks.assign(program_.gpus, -1);
    for (const pugi::xml_node gpu : algo.children("gpu")) read_gpu(gpu);
    if (const auto absent = std::ranges::find(program_.scratch_chunks, -1);
        absent != program_.scratch_chunks.end()) {
      refuse(algo, fmt::format("gpu {} is missing", absent - program_.scratch_chunks.begin()));
    }
    match_messages();
    return std::move(program_);
  }

 private:
  /// The steps at the two ends of one sender, receiver and channel.
  struct Connection {
    std::vector<int> sends;
    std::vector<int> receives;
  };

  int line_at(std::ptrdiff_t offset) const {
    return 1 + static_cast<int>(std::ranges::lower_bound(line_ends_, offset) - line_ends_.begin());
  }
  [[noreturn]] void refuse(pugi::xml_node node, const std::string& cause) const {
    program_.refuse(line_at(node.offset_debug()), cause);
  }

  int whole(pugi::xml_node node, const char* name, int least, int most) const {
    const std::string_view text = trim(node.attribute(name).value());
    int value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error == std::errc() && end == text.end() && value >= least && value <= most) return value;
    refuse(node, fmt::format("{} is '{}'; use a whole number from {} to {}", name,
                             text.substr(0, 40), least, most));
  }

  void count_chunks(pugi::xml_node node, int chunks) {
    chunks_in_all_ += chunks;
    if (chunks_in_all_ <= most_chunks_in_all) return;
    refuse(node, fmt::format("its buffers and steps have more than {} chunks", most_chunks_in_all));
  }

  void read_heading(pugi::xml_node algo) {
    std::string name = lower_case(algo.attribute("coll").value());
    std::erase(name, '_');
    const std::map<std::string, Collective> known{{"allreduce", Collective::allreduce},
                                                  {"allgather", Collective::allgather},
                                                  {"reducescatter", Collective::reduce_scatter},
                                                  {"alltoall", Collective::alltoall}};
    if (!known.contains(name)) {
      refuse(algo, "coll must be allreduce, allgather, reduce_scatter or alltoall");
    }
    program_.collective = known.at(name);
    program_.gpus = whole(algo, "ngpus", 1, most_gpus);
    program_.chunks = whole(algo, "nchunksperloop", 1, most_chunks);
    program_.in_place = !algo.attribute("inplace").empty() && whole(algo, "inplace", 0, 1) == 1;
    if (program_.collective != Collective::allreduce && program_.chunks % program_.gpus != 0) {
      refuse(algo, "nchunksperloop must be a multiple of ngpus");
    }
  }

  void read_gpu(pugi::xml_node gpu) {
    const int id = whole(gpu, "id", 0, program_.gpus - 1);
    if (program_.scratch_chunks[id] >= 0) refuse(gpu, fmt::format("gpu {} is there twice", id));
    program_.scratch_chunks[id] = whole(gpu, "s_chunks", 0, most_chunks);
    count_chunks(gpu, (2 * program_.chunks) + program_.scratch_chunks[id]);
    // By a block's id: its first step, and how many it has.
    std::map<int, std::pair<int, int>> blocks;
    std::vector<pugi::xml_node> steps;
    const int first_of_gpu = static_cast<int>(program_.steps.size());
    for (const pugi::xml_node tb : gpu.children("tb")) {
      const int first = static_cast<int>(program_.steps.size());
      add_block(tb, id);
      int count = 0;
      for (const pugi::xml_node step : tb.children("step")) {
        if (whole(step, "s", 0, INT32_MAX) != count++) {
          refuse(step, fmt::format("s must be {}, since a block's steps count from 0", count - 1));
        }
        add_step(step);
        steps.push_back(step);
      }
      if (!blocks.try_emplace(whole(tb, "id", 0, INT32_MAX), first, count).second) {
        refuse(tb, "another tb of this gpu has the same id");
      }
    }
    for (int index = first_of_gpu; const pugi::xml_node step : steps) {
      int& awaited = program_.steps[index++].awaited;
      const int block = whole(step, "depid", -1, INT32_MAX);
      if (block < 0) continue;
      const auto found = blocks.find(block);
      if (found == blocks.end()) refuse(step, fmt::format("gpu {} has no tb {}", id, block));
      awaited = found->second.first + whole(step, "deps", 0, found->second.second - 1);
      if (whole(steps[awaited - first_of_gpu], "hasdep", 0, 1) == 0) {
        refuse(step, fmt::format("it waits for the step on line {}, which needs hasdep=\"1\"",
                                 program_.steps[awaited].line));
      }
    }
  }

  void add_block(pugi::xml_node tb, int gpu) {
    const Block block{
        gpu, whole(tb, "send", -1, program_.gpus - 1), whole(tb, "recv", -1, program_.gpus - 1),
        whole(tb, "chan", 0, Comm::max_lanes - 1), static_cast<int>(program_.steps.size())};
    if (block.sends_to == gpu || block.receives_from == gpu) refuse(tb, "its peer is its own gpu");
    program_.blocks.push_back(block);
  }

  Chunks chunks_of(pugi::xml_node step, const std::string& side, int gpu) {
    using enum Chunks::Buffer;
    const std::string_view name = step.attribute((side + "buf").c_str()).value();
    if (name != "i" && name != "o" && name != "s") refuse(step, side + "buf must be i, o or s");
    Chunks chunks{scratch};
    int length = program_.scratch_chunks[gpu];
    if (name != "s") {
      chunks.buffer = name == "i" ? input : output;
      length = name == "i" ? program_.input_chunks() : program_.output_chunks();
    }
    chunks.offset = whole(step, (side + "off").c_str(), 0, most_chunks);
    chunks.count = whole(step, "cnt", 1, most_chunks);
    if (chunks.offset + chunks.count > length) {
      refuse(step, fmt::format("{}off and cnt reach beyond the {} chunks of buffer {}", side,
                               length, name));
    }
    count_chunks(step, chunks.count);
    if (program_.in_place && chunks.buffer != scratch) {
      if (length < program_.chunks) chunks.offset += gpu * length;
      chunks.buffer = program_.collective == Collective::reduce_scatter ? input : output;
    }
    return chunks;
  }

  void add_step(pugi::xml_node node) {
    const std::string_view type = node.attribute("type").value();
    const auto is = [type](std::initializer_list<std::string_view> types) {
      return std::ranges::count(types, type) > 0;
    };
    Step step;
    step.receives = is({"r", "rcs", "rrc", "rrs", "rrcs"});
    step.reads_source = is({"s", "rrc", "rrs", "rrcs", "cpy", "re"});
    step.adds_to_target = type == "re";
    step.stores = is({"r", "rcs", "rrc", "rrcs", "cpy", "re"});
    step.sends = is({"s", "rcs", "rrs", "rrcs"});
    if (!step.receives && !step.reads_source && type != "nop") {
      refuse(node, "type must be s, r, rcs, rrc, rrs, rrcs, cpy, re or nop");
    }
    const Block& block = program_.blocks.back();
    if (step.reads_source) step.source = chunks_of(node, "src", block.gpu);
    if (step.stores) step.target = chunks_of(node, "dst", block.gpu);
    step.block = static_cast<int>(program_.blocks.size()) - 1;
    step.line = line_at(node.offset_debug());
    const auto join = [&](std::vector<int>& end, int peer) {
      if (peer < 0) refuse(node, "its tb has no peer for this");
      if (!end.empty() && program_.steps[end[0]].block != step.block) {
        refuse(node, "another tb of this gpu has the same peer and chan");
      }
      end.push_back(static_cast<int>(program_.steps.size()));
    };
    if (step.sends) {
      join(connections_[{block.gpu, block.sends_to, block.channel}].sends, block.sends_to);
    }
    if (step.receives) {
      join(connections_[{block.receives_from, block.gpu, block.channel}].receives,
           block.receives_from);
    }
    program_.steps.push_back(step);
  }

  void match_messages() {
    for (const auto& [ends, connection] : connections_) {
      const auto& [sends, receives] = connection;
      if (sends.size() != receives.size()) {
        const auto& longer = sends.size() > receives.size() ? sends : receives;
        program_.refuse(
            program_.steps[longer.back()].line,
            fmt::format("unmatched message: on channel {2}, gpu {0} has {3} for gpu "
                        "{1}, which has {4}",
                        std::get<0>(ends), std::get<1>(ends), std::get<2>(ends),
                        counted(sends.size(), "send"), counted(receives.size(), "receive")));
      }
      for (std::size_t turn = 0; turn < sends.size(); ++turn) {
        Step& send = program_.steps[sends[turn]];
        Step& receive = program_.steps[receives[turn]];
        if (std::max(send.source.count, send.target.count) !=
            std::max(receive.source.count, receive.target.count)) {
          program_.refuse(receive.line,
                          fmt::format("its cnt is not that of the send on line {}", send.line));
        }
        send.receiver = receives[turn];
        receive.sender = sends[turn];
      }
    }
  }

  Program program_;
  std::string text_;
  std::vector<std::ptrdiff_t> line_ends_;
  std::map<std::tuple<int, int, int>, Connection> connections_;
  std::int64_t chunks_in_all_ = 0;
};

}  // namespace

Program Program::read(const std::string& file) {
  return XmlReader(file).read();
}

void Program::refuse(int line, const std::string& cause) const {
  throw InputError(fmt::format("{}:{}", file, line), cause);
}

}  // namespace collsim::msccl
