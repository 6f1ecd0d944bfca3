#pragma once

#include <csignal>
#include <initializer_list>

namespace tract {

/// Holds back the signals that end a process, from this thread and from those that it starts meanwhile.
class SignalsDeferred {
 public:
  SignalsDeferred() {
    sigset_t held;
    sigemptyset(&held);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ}) sigaddset(&held, signal);
    pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  SignalsDeferred(const SignalsDeferred&) = delete;
  ~SignalsDeferred() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace tract
