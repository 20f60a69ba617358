// Times the requests that a Python server answers, whichever threads or event loop it uses. On a connection
// that the process accepted, a request lasts from the first bytes that it receives to the last that it sends
// before it receives more. Only requests during which an operator ran are recorded, and never their contents.
#pragma once

namespace torchprof {

// Hooks the methods of Python's sockets, if they have been imported. Needs the GIL.
void hook_sockets();
// Has Python's main thread do that at its next instruction, because a schedule may let no operator be seen.
void hook_sockets_soon();

}  // namespace torchprof
