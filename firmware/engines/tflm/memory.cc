#include "memory.h"

namespace kernelrig {
namespace {

// Kernels' buffers and variable tensors have this alignment; TFLM's own records have less.
constexpr size_t kBufferAlignment = 16;
constexpr size_t kBands = 2 * KR_GUARD_BYTES;
// Watched after the last buffer, for a write that steps over its band.
constexpr size_t kUnusedBytes = 512;
constexpr size_t kBorrowedBytes = 1024;

}  // namespace

void Arena::Require(bool fits, size_t bytes) const {
  if (fits || !escape_) return;
  kr_out_of_memory(bytes);
  longjmp(*escape_, 1);
}

uint8_t *Arena::AllocatePersistentBuffer(size_t size, size_t alignment) {
  const size_t bands = guarded_ && escape_ && alignment >= kBufferAlignment ? kBands : 0;
  // TFLM itself would let this overlap the temporary buffers.
  const size_t room = GetAvailableMemory(1);
  Require(size <= room && bands + alignment <= room - size, size);
  uint8_t *data = SingleArenaBufferAllocator::AllocatePersistentBuffer(size + bands, alignment);
  if (!bands) return data;
  kr_guard(KR_ROLE_PERSISTENT, persistent_count_++, data + KR_GUARD_BYTES, size);
  return data + KR_GUARD_BYTES;
}

uint8_t *Arena::AllocateTemp(size_t size, size_t alignment) {
  Require(alignment <= GetAvailableMemory(1), size);
  uint8_t *data = SingleArenaBufferAllocator::AllocateTemp(size, alignment);
  Require(data != nullptr, size);
  return data;
}

TfLiteStatus Arena::ResizeBuffer(uint8_t *buffer, size_t size, size_t alignment) {
  Require(size <= BelowPersistent(), size);
  return SingleArenaBufferAllocator::ResizeBuffer(buffer, size, alignment);
}

void Arena::FinishLoading() {
  Require(GetAvailableMemory(1) >= kBorrowedBytes, kBorrowedBytes);
  escape_ = nullptr;
}

TfLiteStatus Planner::AddBuffer(int size, int first, int last) {
  // Sizes reach a planner rounded up. The true ones of scratch buffers are in TFLM's list of
  // requests, which starts the arena until the plan takes its place.
  if (guarded_ && count_ == 0) {
    const void *list = arena_->GetOverlayMemoryAddress();
    for (size_t i = 0; i < kMostScratch; i++) {
      scratch_bytes_[i] =
          static_cast<const tflite::internal::ScratchBufferRequest *>(list)[i].bytes;
    }
  }
  // A negative size would make buffers overlap.
  const size_t bytes = static_cast<size_t>(size);
  arena_->Require(bytes <= arena_->BelowPersistent(), bytes);
  if (guarded_) {
    if (count_ < kMostBuffers) buffers_[count_].bytes = static_cast<uint32_t>(size);
    count_++;
    size += static_cast<int>(kBands);
    first = last = 0;
  }
  arena_->Require(GreedyMemoryPlanner::AddBuffer(size, first, last) == kTfLiteOk, 0);
  return kTfLiteOk;
}

TfLiteStatus Planner::AddBuffer(int size, int first, int last, int offline_offset) {
  if (guarded_) return AddBuffer(size, first, last);
  return GreedyMemoryPlanner::AddBuffer(size, first, last, offline_offset);
}

TfLiteStatus Planner::GetOffsetForBuffer(int index, int *offset) {
  const TfLiteStatus status = GreedyMemoryPlanner::GetOffsetForBuffer(index, offset);
  if (!guarded_ || status != kTfLiteOk) return status;
  *offset += KR_GUARD_BYTES;
  if (static_cast<size_t>(index) < kMostBuffers)
    buffers_[index].offset = static_cast<uint32_t>(*offset);
  return kTfLiteOk;
}

size_t Planner::GetMaximumMemorySize() {
  end_ = GreedyMemoryPlanner::GetMaximumMemorySize();
  const size_t size = end_ + (guarded_ ? kUnusedBytes : 0);
  arena_->Require(size <= arena_->BelowPersistent(), size);
  return size;
}

size_t Planner::band_bytes() const { return guarded_ ? count_ * kBands + kUnusedBytes : 0; }

void Planner::Guard(TfLiteContext *context, size_t tensor_count) {
  uint8_t *start = arena_->GetOverlayMemoryAddress();
  size_t scratch = 0;
  for (size_t b = 0; b < count_ && b < kMostBuffers; b++) {
    uint8_t *data = start + buffers_[b].offset;
    const auto tensor = [&](size_t i) {
      return context->GetEvalTensor(context, static_cast<int>(i));
    };
    size_t index = 0, bytes = SIZE_MAX;
    while (index < tensor_count && tensor(index)->data.data != data) index++;
    const bool is_tensor = index < tensor_count;
    if (is_tensor) {
      tflite::TfLiteEvalTensorByteLength(tensor(index), &bytes);
    } else if ((index = scratch++) < kMostScratch) {
      bytes = scratch_bytes_[index];
    }
    // A band must never lie in memory that the kernel was given.
    if (bytes > buffers_[b].bytes || buffers_[b].bytes - bytes >= kBufferAlignment)
      bytes = buffers_[b].bytes;
    kr_guard(is_tensor ? KR_ROLE_TENSOR : KR_ROLE_SCRATCH, index, data, bytes);
  }
  kr_guard(KR_ROLE_UNUSED, 0, start + end_, kUnusedBytes);
}

}  // namespace kernelrig
