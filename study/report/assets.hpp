#pragma once

#include <string_view>

/// The files beside this one, and Chart.js, as cmake/Embed.cmake builds them into the program.
namespace collsim::assets {

extern const std::string_view health_page_js;
extern const std::string_view page_html;
extern const std::string_view plots_js;
extern const std::string_view sweep_data_js;
extern const std::string_view sweep_page_js;
extern const std::string_view validation_page_js;
/// Empty if the build did not find it.
extern const std::string_view chart_min_js;

}  // namespace collsim::assets
