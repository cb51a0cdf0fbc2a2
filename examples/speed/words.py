"""A small library that could be faster."""


def unique(words):
    """Return each word once, in order of appearance."""
    found = []
    for word in words:
        if word not in found:
            found.append(word)
    return found


def commonest(words):
    """Return the five words that appear most often."""
    return sorted(sorted(set(words)), key=words.count, reverse=True)[:5]
