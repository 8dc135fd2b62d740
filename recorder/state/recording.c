#include "recorder/state/recording.h"

struct recording_gate recording_gate;
__thread unsigned recording_hidden_depth;

enum recording_state recording_after_start(uint32_t kinds)
{
    session_start();
    enum recording_state answer = recording_peek(kinds);
    return answer == RECORDING_UNKNOWN ? RECORDING_OFF : answer;
}
