! Rank 0 of two, beside the C rank in languages.cpp. With F08 it uses mpi_f08, and otherwise the mpi
! module, whose procedures are those of mpif.h. BCAST_INIT is the persistent broadcast, if any, and
! EXTENSIONS the module that declares it.
#ifdef F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

program fortran_rank
#ifdef F08
  use mpi_f08
#else
  use mpi
#endif
#ifdef EXTENSIONS
  use EXTENSIONS
#endif
  implicit none
  HANDLE(MPI_Comm) :: comm
  HANDLE(MPI_Request) :: requests(2)
#ifdef F08
  type(MPI_Status) :: status
#else
  integer :: status(MPI_STATUS_SIZE)
#endif
  integer :: error, round, root, own(2), got(2), which, finished, indices(2)
  integer, volatile :: item
  double precision :: total
  logical :: done

  call MPI_Init(error)
  call MPI_Comm_dup(MPI_COMM_WORLD, comm, error)
  do round = 1, 20
    do root = 0, 1
      item = 10
      call MPI_Bcast(item, 1, MPI_INTEGER, root, comm, error)
      call expect(item == 10 + 10 * root, 'broadcast')
    end do
  end do
  total = 0.5d0
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, comm, error)
  call expect(total == 0.75d0, 'allreduce')
  own = [1, 2]
  call MPI_Reduce(own, got, 2, MPI_INTEGER, MPI_MAX, 0, comm, error)
  call expect(all(got == [20, 30]), 'reduce')
  call MPI_Allgather(own, 1, MPI_INTEGER, got, 1, MPI_INTEGER, comm, error)
  call expect(all(got == [1, 20]), 'allgather')
  call MPI_Reduce_scatter_block(own, got(1), 1, MPI_INTEGER, MPI_SUM, comm, error)
  call MPI_Reduce_scatter(own, got(2), [1, 1], MPI_INTEGER, MPI_SUM, comm, error)
  call expect(all(got == 21), 'reduce-scatter')

#ifdef BCAST_INIT
  requests(1) = MPI_REQUEST_NULL
  call BCAST_INIT(item, 1, MPI_INTEGER, 1, comm, MPI_INFO_NULL, requests(2), error)
  do round = 1, 8
    if (round == 1) call MPI_Startall(1, requests(2:2), error)
    if (round > 1) call MPI_Start(requests(2), error)
    done = round <= 4
    which = 2
    indices = 2
    if (round == 1) call MPI_Wait(requests(2), MPI_STATUS_IGNORE, error)
    if (round == 2) call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    if (round == 3) call MPI_Waitany(2, requests, which, status, error)
    if (round == 4) call MPI_Waitsome(2, requests, finished, indices, MPI_STATUSES_IGNORE, error)
    do while (.not. done)
      if (round == 5) call MPI_Test(requests(2), done, status, error)
      if (round == 6) call MPI_Testall(2, requests, done, MPI_STATUSES_IGNORE, error)
      if (round == 7) call MPI_Testany(2, requests, which, done, status, error)
      if (round == 8) call MPI_Testsome(2, requests, finished, indices, MPI_STATUSES_IGNORE, error)
      if (round == 8) done = finished == 1
    end do
    call expect(item == round .and. which == 2 .and. indices(1) == 2, 'persistent broadcast')
  end do
  call MPI_Request_free(requests(2), error)
  call expect(requests(2) == MPI_REQUEST_NULL, 'freed request')
#endif

  ! The program's own requests pass through the same procedures.
  call MPI_Irecv(got, 2, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, requests(1), error)
  call MPI_Wait(requests(1), status, error)
  call MPI_Get_count(status, MPI_INTEGER, finished, error)
  call expect(finished == 2 .and. requests(1) == MPI_REQUEST_NULL, 'receive')
#ifdef F08
  call expect(status%MPI_SOURCE == 1 .and. status%MPI_TAG == 7, 'status')
  call MPI_Comm_free(comm)
#else
  call expect(status(MPI_SOURCE) == 1 .and. status(MPI_TAG) == 7, 'status')
  call MPI_Comm_free(comm, error)
#endif
  call expect(comm == MPI_COMM_NULL, 'freed communicator')
  call MPI_Finalize(error)

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds .and. error == MPI_SUCCESS) return
    print *, 'wrong: ', what
    call MPI_Abort(MPI_COMM_WORLD, 1, error)
  end subroutine

end program
