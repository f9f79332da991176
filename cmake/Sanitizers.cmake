# The flags behind scripts/sanitize and scripts/fuzz.

if(COLLSIM_SANITIZE OR COLLSIM_FUZZ)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${sanitizers};-g1;-fno-omit-frame-pointer>")
  add_link_options(${sanitizers})
  # An index past the end of a vector often stays inside its allocation.
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  set(CMAKE_CXX_FLAGS_RELEASE -O1)
endif()
if(COLLSIM_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
