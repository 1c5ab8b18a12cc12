# Mutants that give the original's result on every valid model, keyed as mutation.py prints them.

- because: It only weakens a check, which a valid model passes either way.
  mutants:
    - "broadcast.c kr_prepare_broadcast: for (int32_t axis = 1 + 1; axis <= output->rank; axis++) {"
    - "broadcast.c kr_prepare_broadcast: for (int32_t axis = 1; axis + 1 <= output->rank; axis++) {"
    - "broadcast.c kr_prepare_broadcast: for (int32_t axis = 1; axis < output->rank; axis++) {"
    - "fill.c check_dims: for (int32_t axis = 0 + 1; axis < output->rank; axis++) {"
    - "fill.c check_dims: for (int32_t axis = 0; axis + 1 < output->rank; axis++) {"
    - "fixed.c kr_is_quantised: return tensor->type == KR_INT8 && tensor->scale >= 0 && tensor->zero_point >= INT8_MIN &&"
    - "fixed.c kr_quantise_multiplier: const bool scales_are_in_range = real >= 0 && real <= 0x1p30;"
    - "mirror_pad.c check_paddings: for (int32_t axis = 0 + 1; axis < input->rank; axis++) {"
    - "mirror_pad.c check_paddings: for (int32_t axis = 0; axis + 1 < input->rank; axis++) {"
    - "overlap_add.c prepare: for (int32_t axis = 0 + 1; axis < output->rank - 1; axis++) {"
    - "overlap_add.c prepare: for (int32_t axis = 0; axis + 1 < output->rank - 1; axis++) {"

- because: A valid model's scales are positive, and their products cannot underflow a double.
  mutants:
    - "fixed.c kr_quantise_multiplier: const bool scales_are_in_range = real > 0 && real < 0x1p30;"

- because: It differs only for a value that is on the limit, where both branches give that value.
  mutants:
    - "add.c prepare: const double unit = 2 * (double)(a->scale >= b->scale ? a->scale : b->scale);"
    - "fixed.c kr_round: if (!(x >= -0x1p30f)) return -(1 << 30);"
    - "fixed.c kr_round: if (x >= 0x1p30f) return 1 << 30;"
    - "fixed.h kr_high_multiply: return product >= INT32_MAX ? INT32_MAX : (int32_t)product;"
    - "fixed.h kr_stored: if (x <= range.low - zero_point) return (int8_t)range.low;"
    - "fixed.h kr_stored: if (x >= range.high - zero_point) return (int8_t)range.high;"
    - "linear.c kr_linear_store: if (sum.real >= layer->high) sum.real = layer->high;"
    - "overlap_add.c add_int16: pending[i] = (int16_t)(sum >= INT16_MAX ? INT16_MAX : sum < INT16_MIN ? INT16_MIN : sum);"
    - "overlap_add.c add_int16: pending[i] = (int16_t)(sum > INT16_MAX ? INT16_MAX : sum <= INT16_MIN ? INT16_MIN : sum);"
    - "softmax.c prepare: return to_exponent && kr_quantise_multiplier((step <= 15 ? step : 15) * 0x1p26, to_exponent);"

- because: It differs only for a sum of -0 under a limit of +0, and a sum that starts at +0 is never -0.
  mutants:
    - "linear.c kr_linear_store: if (sum.real <= layer->low) sum.real = layer->low;"

- because: It differs only for 0, which both branches turn into 0.
  mutants:
    - "fixed.h kr_rounding_shift: if (x > 0) return (int32_t)(((uint32_t)x + half) >> places);"
    - "pool.c average: return (seen.sum <= 0 ? seen.sum - half : seen.sum + half) / seen.count;"
    - "window.c prepare_axis: axis->padding = overhang >= 0 ? overhang / 2 : 0;"

- because: A shift of no places is the same to the left and to the right.
  mutants:
    - "fixed.h kr_requantise: if (m.shift >= 0) return kr_high_multiply((int32_t)((uint32_t)x << m.shift), m.mantissa);"

- because: Only -1 * -1 saturates, and no kernel passes -1 as both factors.
  mutants:
    - "fixed.h kr_high_multiply: return false ? INT32_MAX : (int32_t)product;"

- because: A total that has reached FLAT gives the same row if one more power is added to it.
  mutants:
    - "softmax.c softmax_row: for (int32_t i = 0; i < depth && total <= FLAT; i++) {"

- because: It differs only for 2^30 - 1, and a total below FLAT is even once doubled that far.
  mutants:
    - "softmax.c softmax_row: for (; total + 1 < Q(0, 0.5); total *= 2) places--;"

- because: >-
    The one more byte that it copies is cleared by the next statement. Reading that byte is out of
    bounds, but only a sanitizer could see it.
  mutants:
    - "overlap_add.c eval: for (size_t at = step; at <= frame_bytes; at++) pending[at - step] = pending[at];"
