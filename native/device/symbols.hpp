#pragma once

#include <dlfcn.h>

namespace collsim::native {

/// Points `function` at a symbol of an open library, and says whether there is one.
template <class Function>
bool find_symbol(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr;
}

}  // namespace collsim::native
