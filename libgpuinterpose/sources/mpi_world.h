// The library's own questions to MPI, of the families of Open MPI and MPICH. Each is asked only
// about a handle that a call has just accepted, since a wrong one aborts the program.
#ifndef GPUI_SOURCES_MPI_WORLD_H
#define GPUI_SOURCES_MPI_WORLD_H

#include "common/format/records.h"

// Whether `library`, a handle, leads to the one MPI that may be asked.
bool gpui_mpi_bind(void *library);

// Fills in the group and its size. A collective also gets the group's next number.
void gpui_mpi_place(uint64_t communicator, bool collective, struct gpui_exchange *exchange);

// The rank in the world + 1, GPUI_ANY_RANK, or 0 for MPI_PROC_NULL.
uint64_t gpui_mpi_peer(uint64_t communicator, int rank);

uint64_t gpui_mpi_bytes(int count, uint64_t type);

// After one is freed, since handles are reused.
void gpui_mpi_forget_communicators(void);

#endif
