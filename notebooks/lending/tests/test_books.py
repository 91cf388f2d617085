from unittest import TestCase

from library.books import Book, search

EMMA = Book("Emma", "Jane Austen")
DRACULA = Book("Dracula", "Bram Stoker")


class SearchTest(TestCase):
    def test_any_letter_case_finds_a_book(self):
        self.assertEqual(search([EMMA, DRACULA], "AUSTEN emma"), [EMMA])
