// TFLM's arena and planner, with bands around buffers and a sure sign of running out.
#ifndef KR_TFLM_MEMORY_H_
#define KR_TFLM_MEMORY_H_

#include <setjmp.h>

#include "kr_engine.h"
#include "kr_tflm.h"

namespace kernelrig {

// Many kernels use a failed allocation unchecked, and TFLM tells of one in words alone. So while
// `escape` is set, a request that cannot be met jumps there.
class Arena : public tflite::SingleArenaBufferAllocator {
 public:
  Arena(uint8_t *memory, size_t size, bool guarded, jmp_buf *escape)
      : SingleArenaBufferAllocator(memory, size), guarded_(guarded), escape_(escape) {}

  uint8_t *AllocatePersistentBuffer(size_t size, size_t alignment) override;
  uint8_t *AllocateTemp(size_t size, size_t alignment) override;
  TfLiteStatus ResizeBuffer(uint8_t *buffer, size_t size, size_t alignment) override;

  // Leaves room for what kernels borrow during an invoke, when there is nowhere to jump to.
  void FinishLoading();
  // `bytes` is what was asked for.
  void Require(bool fits, size_t bytes) const;
  size_t BelowPersistent() const { return static_cast<size_t>(tail() - GetOverlayMemoryAddress()); }
  size_t band_bytes() const { return persistent_count_ * 2 * KR_GUARD_BYTES; }
  void operator delete(void *) {}

 private:
  bool guarded_;
  jmp_buf *escape_;
  size_t persistent_count_ = 0;
};

// TFLM's own plan or, if guarded, one in which every buffer lives throughout, between two bands.
class Planner : public tflite::GreedyMemoryPlanner {
 public:
  Planner(Arena *arena, bool guarded) : arena_(arena), guarded_(guarded) {}

  TfLiteStatus AddBuffer(int size, int first, int last) override;
  TfLiteStatus AddBuffer(int size, int first, int last, int offline_offset) override;
  TfLiteStatus GetOffsetForBuffer(int index, int *offset) override;
  size_t GetMaximumMemorySize() override;

  // Gives each planned buffer to kr_guard, at its true size.
  void Guard(TfLiteContext *context, size_t tensor_count);
  size_t band_bytes() const;
  void operator delete(void *) {}

 private:
  // More than the runner can watch, which it then reports.
  static constexpr size_t kMostBuffers = 64;
  // TFLM's limit for one node.
  static constexpr size_t kMostScratch = 12;

  Arena *arena_;
  bool guarded_;
  size_t count_ = 0, end_ = 0;
  struct {
    uint32_t offset, bytes;
  } buffers_[kMostBuffers];
  size_t scratch_bytes_[kMostScratch];
};

}  // namespace kernelrig
#endif  // KR_TFLM_MEMORY_H_
