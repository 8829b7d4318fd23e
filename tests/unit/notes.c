/* notes.c - notes, from their codes to the journal and to sentences */
#include "journal/notes.h"

#include "tests/unit/unit.h"

static void assert_sentence(const struct gw_note *note, const char *expected)
{
    char *sentence = gw_note_sentence(note);
    assert_string_equal(sentence, expected);
    free(sentence);
}

TEST(fields_fill_their_places_and_stay_text)
{
    assert_sentence(&(struct gw_note){GW_NOTE_LIBRARY_UNTRACED, "{cause}%s", .cause = "why"},
                    "calls into {cause}%s may be missing: why");
    assert_sentence(&(struct gw_note){GW_NOTE_JOURNAL_DAMAGED, .number = UINT64_C(1) << 40},
                    "the journal is damaged at byte 1099511627776, and was read up to there");
}

TEST(no_sentence_has_a_misspelt_field)
{
    for (enum gw_note_code code = 0; code < GW_NOTE_CODE_COUNT; code++) {
        char *sentence = gw_note_sentence(&(struct gw_note){code, "a", "b", 1, 1});
        assert_null(strpbrk(sentence, "{}"));
        free(sentence);
    }
}

TEST(every_code_comes_back_from_a_journal_and_no_cut_block_does)
{
    for (enum gw_note_code code = 0; code < GW_NOTE_CODE_COUNT; code++) {
        struct gw_block_writer journal = {.fd = -1};
        gw_note_write(&journal, &(struct gw_note){code, "what", NULL, 7, 9});
        const char *block = journal.held.at + sizeof(struct gw_block_head);
        size_t size = journal.held.count - sizeof(struct gw_block_head);
        struct gw_note note;
        assert_true(gw_note_read(block, size, &note));
        assert_int_equal(note.code, code);
        assert_string_equal(note.subject, "what");
        assert_string_equal(note.cause, "");
        assert_true(note.number == 7 && note.count == 9);
        while (size--)
            assert_false(gw_note_read(block, size, &note));
        free(journal.held.at);
    }
}

TEST(a_later_releases_code_is_a_loss_that_is_named)
{
    struct gw_note note = {0};
    gw_note_set_code(&note, "NEW_KIND_OF_LOSS");
    assert_true(gw_note_is_loss(note.code));
    assert_string_equal(note.subject, "NEW_KIND_OF_LOSS");
}

RUN_TESTS(cmocka_unit_test(fields_fill_their_places_and_stay_text),
          cmocka_unit_test(no_sentence_has_a_misspelt_field),
          cmocka_unit_test(every_code_comes_back_from_a_journal_and_no_cut_block_does),
          cmocka_unit_test(a_later_releases_code_is_a_loss_that_is_named))
