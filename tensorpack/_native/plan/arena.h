// The planner's memory: lists that cost no malloc, and are freed all at once. In C++, because Cython has no templates.
#pragma once

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <new>
#include <stdexcept>

class tp_arena {
 public:
  static inline thread_local tp_arena* current = nullptr;  // from which lists take their room

  tp_arena() = default;
  tp_arena(const tp_arena&) = delete;
  ~tp_arena() {
    while (void* block = blocks_) blocks_ = *static_cast<void**>(block), free(block);
  }

  // Makes this the current arena until `leave`.
  void enter(ptrdiff_t block_bytes) { block_bytes_ = block_bytes, outer_ = current, current = this; }
  void leave() { current = outer_; }

  __attribute__((noinline)) static void* take(ptrdiff_t size) {
    tp_arena& arena = *current;
    size = (size + 7) & -8;
    if (size > arena.left_) {
      const ptrdiff_t room = size > arena.block_bytes_ ? size : arena.block_bytes_;
      void** block = static_cast<void**>(malloc(sizeof(void*) + room));
      if (!block) throw std::bad_alloc();
      *block = arena.blocks_, arena.blocks_ = block;
      arena.next_ = reinterpret_cast<char*>(block + 1), arena.left_ = room;
    }
    arena.left_ -= size, arena.next_ += size;
    return arena.next_ - size;
  }

 private:
  tp_arena* outer_ = nullptr;
  void* blocks_ = nullptr;
  char* next_ = nullptr;
  ptrdiff_t left_ = 0, block_bytes_ = 0;
};

// Assigning a list shares its items. Adding to one never changes another; to change an item, take a `copy` first.
template <class T>
struct tp_list {
  T* items = nullptr;
  ptrdiff_t count = 0;

  T* begin() const { return items; }
  T* end() const { return items + count; }
  T& operator[](ptrdiff_t position) const { return items[position]; }
  T& last() const { return items[count - 1]; }

  __attribute__((noinline)) void add(const T& item) {
    if (!items || room().used != count || count == room().capacity) *this = moved(2 * count + (sizeof(T) > 64 ? 2 : 4));
    items[count] = item;
    room().used = ++count;
  }
  void extend(tp_list more) {
    for (const T& item : more) add(item);
  }
  tp_list copy() const { return count ? moved(count) : tp_list(); }
  tp_list first(ptrdiff_t number) const { return {items, number}; }
  tp_list replaced(ptrdiff_t position, const T& item) const {
    const tp_list result = copy();
    result[position] = item;
    return result;
  }
  tp_list without(ptrdiff_t position) const {
    const tp_list result = copy();
    for (ptrdiff_t later = position + 1; later < count; ++later) result[later - 1] = items[later];
    return result.first(count - 1);
  }

 private:
  struct Room {
    ptrdiff_t capacity, used;
  };

  Room& room() const { return reinterpret_cast<Room*>(items)[-1]; }
  __attribute__((noinline)) tp_list moved(ptrdiff_t capacity) const {
    Room* room = static_cast<Room*>(tp_arena::take(sizeof(Room) + capacity * sizeof(T)));
    *room = {capacity, count};
    if (count) memcpy(static_cast<void*>(room + 1), items, count * sizeof(T));
    return {reinterpret_cast<T*>(room + 1), count};
  }
};

[[noreturn]] static inline void tp_overflow() { throw std::overflow_error("A size or a stride is too large to plan."); }
