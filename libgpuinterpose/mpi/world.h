// The library's own questions to MPI, of the families of Open MPI and MPICH. Each is asked only
// about a handle that a call has just accepted, since a wrong one aborts the program.
#ifndef GPUI_MPI_WORLD_H
#define GPUI_MPI_WORLD_H

#include "common/format/records.h"

// Whether `library`, a handle, leads to the one MPI that may be asked.
bool gpui_mpi_bind(void *library);

// Before a communicator or a type is freed: handles are reused, and another thread's call on it may
// be under way.
void gpui_mpi_note_free(const void *handle);

// A mark, to be taken before a call, for gpui_mpi_is_valid.
uint64_t gpui_mpi_count_frees(void);

// The functions below are used between these two.
void gpui_mpi_lock(void);
void gpui_mpi_unlock(void);

bool gpui_mpi_is_valid(uint64_t handle, uint64_t frees_before);

// Fills in the group and its size. A collective also gets the group's next number.
void gpui_mpi_place(uint64_t communicator, bool collective, struct gpui_exchange *exchange);

// The rank in the world + 1, GPUI_ANY_RANK, or 0 for MPI_PROC_NULL.
uint64_t gpui_mpi_peer(uint64_t communicator, int rank);

uint64_t gpui_mpi_bytes(int count, uint64_t type);

#endif
