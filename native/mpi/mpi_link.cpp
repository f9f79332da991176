#include "native/mpi/mpi_link.hpp"

#include <fmt/format.h>

#include <array>

namespace collsim::native {
namespace {

/// MPI counts in ints.
constexpr std::size_t longest_piece = std::size_t{1} << 30;
constexpr std::size_t usual_requests = 256;

void check_message(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  PMPI_Error_string(code, text.data(), &length);
  throw RunError(fmt::format("the MPI library could not carry a message: {}", text.data()));
}

bool is_truncation(int code) {
  int error_class = MPI_SUCCESS;
  PMPI_Error_class(code, &error_class);
  return error_class == MPI_ERR_TRUNCATE;
}

}  // namespace

MpiLink::MpiLink(MPI_Comm comm) : comm_(comm) {
  int* limit = nullptr;
  int found = 0;
  PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&limit), &found);
  highest_tag_ = found != 0 ? *limit : 32767;
  requests_.reserve(usual_requests);
  transfers_.reserve(usual_requests);
  finished_.reserve(usual_requests);
  statuses_.reserve(usual_requests);
  PMPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
}

void MpiLink::open_context(std::uint32_t context, OwnedComm comm) {
  if (comm.get() != MPI_COMM_NULL) PMPI_Comm_set_errhandler(comm.get(), MPI_ERRORS_RETURN);
  contexts_[context] = std::move(comm);
}

void MpiLink::post(Transfer& transfer, bool sends) {
  const Label& label = transfer.label;
  if (label.tag >= highest_tag_ / 2) {
    throw RunError(fmt::format("the algorithm's lanes need more than this MPI library's {} tags",
                               highest_tag_));
  }
  const int tag = (2 * label.tag) + (label.purpose == Label::Purpose::host ? 0 : 1);
  MPI_Comm comm = label.context == 0 ? comm_ : contexts_.at(label.context).get();
  transfer.moved = 0;
  transfer.pieces = 0;
  std::size_t offset = 0;
  do {
    const auto bytes = static_cast<int>(std::min(longest_piece, transfer.bytes - offset));
    MPI_Request* request = &requests_.emplace_back();
    // By their MPI names, so that a profiler sees the traffic.
    if (sends) {
      check_message(
          MPI_Isend(transfer.data + offset, bytes, MPI_BYTE, transfer.peer, tag, comm, request));
    } else {
      check_message(
          MPI_Irecv(transfer.data + offset, bytes, MPI_BYTE, transfer.peer, tag, comm, request));
    }
    transfers_.push_back(&transfer);
    ++transfer.pieces;
    offset += bytes;
  } while (offset < transfer.bytes);
}

bool MpiLink::test_requests() {
  finished_.resize(requests_.size());
  statuses_.resize(requests_.size());
  int count = 0;
  const int code = PMPI_Testsome(static_cast<int>(requests_.size()), requests_.data(), &count,
                                 finished_.data(), statuses_.data());
  if (code != MPI_ERR_IN_STATUS) check_message(code);
  if (count <= 0) return false;
  for (int i = 0; i < count; ++i) {
    Transfer& transfer = *std::exchange(transfers_[finished_[i]], nullptr);
    if (code == MPI_ERR_IN_STATUS) {
      const int own = statuses_[i].MPI_ERROR;
      is_truncation(own) ? transfer.note_wrong_length() : check_message(own);
      // Open MPI leaves a request that has failed to its owner.
      MPI_Request& request = requests_[finished_[i]];
      if (request != MPI_REQUEST_NULL) PMPI_Request_free(&request);
    }
    if (--transfer.pieces > 0) continue;
    transfer.moved = transfer.bytes;
    transfer.finish();
  }
  std::erase(requests_, MPI_REQUEST_NULL);
  std::erase(transfers_, nullptr);
  return true;
}

void MpiLink::nudge() const {
  constexpr int unused_tag = 32767;
  int found = 0;
  PMPI_Iprobe(MPI_ANY_SOURCE, unused_tag, comm_, &found, MPI_STATUS_IGNORE);
}

}  // namespace collsim::native
