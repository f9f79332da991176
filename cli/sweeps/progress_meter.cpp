#include "cli/sweeps/progress_meter.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>

namespace collsim {
namespace {

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string duration_text(double seconds) {
  if (seconds < 90) return fmt::format("{:.0f} s", std::ceil(seconds));
  if (seconds < 90 * 60) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

void print_estimate(const FirstEstimate& estimate) {
  fmt::print(stderr,
             "progress: a step takes about {:.1f} ms, with a doubt of {:.1f}%. Now simulating {} "
             "million messages to settle that; workload.most_messages=0 keeps the estimate.\n",
             estimate.time.us() / 1e3, 100 * estimate.doubt.us() / estimate.time.us(),
             estimate.messages / 1'000'000);
}

}  // namespace

ProgressMeter::ProgressMeter() : has_terminal_(can_redraw()) {}

double ProgressMeter::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void ProgressMeter::show(const Progress& progress) {
  if (progress.first_estimate && !std::exchange(has_shown_estimate_, true)) {
    clear();
    print_estimate(*progress.first_estimate);
  }
  const double seconds = this->seconds();
  const double share = std::clamp(progress.share_done, 0.0, 0.999);
  std::string text = fmt::format("{:.0f}%, {} of {} rows", std::floor(100 * share),
                                 progress.rows_done, progress.rows);
  if (share > 0)
    text += fmt::format(", about {} left", duration_text(seconds * (1 - share) / share));
  if (progress.simulated)
    text += fmt::format(", {:.5g} ms simulated", progress.simulated->us() / 1e3);
  if (has_terminal_) {
    constexpr int bar_width = 20;
    const std::string line = fmt::format(
        "[{:<{}}] {}", std::string(std::lround(share * bar_width), '#'), bar_width, text);
    // A line that wraps could not be drawn over.
    fmt::print(stderr, "\r{}\033[K", line.substr(0, terminal_width() - 1));
    is_drawn_ = true;
  } else if (seconds >= next_line_seconds_) {
    fmt::print(stderr, "progress: {}\n", text);
    next_line_seconds_ = seconds + std::clamp(seconds / 4, 5.0, 120.0);
  }
}

void ProgressMeter::clear() {
  if (std::exchange(is_drawn_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace collsim
