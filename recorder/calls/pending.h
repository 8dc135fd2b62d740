#ifndef __ASSEMBLER__
#pragma weak heap_pool_allocated
#pragma weak heap_pool_freeing
#pragma weak control_apply
#pragma weak control_snapshot
#pragma weak ring_tally_has_room
#pragma weak ring_make_tally_room
#pragma weak ring_count_call
#pragma weak frames_of_function
#endif
