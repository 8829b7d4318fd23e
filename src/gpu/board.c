/* board.c - the free slots of a plugin's boards */
#include "gpu/board.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gw_board_slot *free_slots;

static void after_fork_in_child(void)
{
    pthread_mutex_init(&lock, NULL);
    free_slots = NULL;
}

__attribute__((constructor)) static void on_load(void)
{
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

struct gw_board_slot *gw_board_take(void)
{
    pthread_mutex_lock(&lock);
    struct gw_board *board = free_slots ? NULL : gw_board_new();
    for (size_t i = GW_BOARD_SLOTS; board && i--; free_slots = &board->slots[i])
        board->slots[i].next = free_slots;
    struct gw_board_slot *slot = free_slots;
    if (slot)
        free_slots = slot->next;
    pthread_mutex_unlock(&lock);
    return slot;
}

void gw_board_give_back(struct gw_board_slot *slot)
{
    gw_board_clear(slot);
    pthread_mutex_lock(&lock);
    slot->next = free_slots;
    free_slots = slot;
    pthread_mutex_unlock(&lock);
}

void gw_board_post(struct gw_board_slot *slot)
{
    /* Odd, so never 0. */
    static _Atomic uint32_t next_ticket = 1;
    slot->operation.ticket = atomic_fetch_add_explicit(&next_ticket, 2, memory_order_relaxed);
    atomic_store_explicit(&slot->posted, slot->operation.ticket, memory_order_release);
}
