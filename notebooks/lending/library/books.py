from dataclasses import dataclass


@dataclass(frozen=True)
class Book:
    title: str
    author: str
    is_reference: bool = False


def search(books, words):
    wanted = words.lower().split()
    return [book for book in books if all(word in f"{book.title} {book.author}".lower() for word in wanted)]
