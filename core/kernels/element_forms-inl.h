// Gives each row of element_table.h a struct, `Forms<fn>`, that holds one kind of its fast forms. Define that kind's
// macro as the members that it stands for, and include this file inside an unnamed namespace.

#ifndef VECTOR
#define VECTOR(...)
#endif
#ifndef STEPS
#define STEPS(...)
#endif
#ifndef GUARDED
#define GUARDED(...)
#endif
#ifndef TYPED
#define TYPED(...)
#endif

template <ElementFn>
struct Forms;

#define TRACT_STEP(name, arity, traits, forms) \
  template <>                                  \
  struct Forms<ElementFn::name> {              \
    forms                                      \
  };
#define TRACT_UNARY(name, traits, plain, forms) TRACT_STEP(name, 1, traits, forms)
#define TRACT_BINARY(name, traits, plain, forms) TRACT_STEP(name, 2, traits, forms)
#include "core/kernels/element_table.h"

#undef VECTOR
#undef STEPS
#undef GUARDED
#undef TYPED
