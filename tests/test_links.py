import pytest

from unbubble.ingest.presets.links import NOT_A_FILM, OTHER_TITLE, OTHER_YEAR, contradiction


@pytest.mark.parametrize(
    ("title", "page", "labels", "verdict"),
    [
        ("Beetlejuice (1988)", "Beetlejuice", ["1988 films"], ""),
        ("Alien (1979)", "Alien (film)", [], ""),
        ("Illtown (1996)", "Illtown", ["1998 films"], ""),
        ("Twelve Monkeys (1995)", "12 Monkeys", ["1995 films"], ""),
        ("Hate (La Haine) (1995)", "La Haine", ["1995 films"], ""),
        ("Star Wars: Episode VI - Return of the Jedi (1983)", "Return of the Jedi", ["1983 films"], ""),
        ("U.S. Marshalls (1998)", "U.S. Marshals (film)", ["1998 films"], ""),
        ("Top Gun (1986)", "Top Gun (1955 film)", [], OTHER_YEAR),
        ("The Elephant Man (1980)", "The Elephant Man (1982 film)", [], OTHER_YEAR),
        ("The Kid (2000)", "Mad Max 2", ["1981 films"], OTHER_YEAR),
        ("Psycho (1998)", "Psycho", ["1960s horror films"], OTHER_YEAR),
        ("Scary Movie (2000)", "Scary Movie 2", ["2001 films"], OTHER_TITLE),
        ("The Sting (1973)", "Sting of the West", ["1972 films"], OTHER_TITLE),
        ("The Exorcist (1973)", "Exorcist: The Beginning", [], OTHER_TITLE),
        ("The Matrix (1999)", "The Matrix (franchise)", [], NOT_A_FILM),
    ],
)
def test_the_evidence_decides(title, page, labels, verdict):
    assert contradiction(title, int(title[-5:-1]), page, ["Film", *labels]) == verdict


def test_a_person_is_not_a_film():
    assert contradiction("Frances (1982)", 1982, "Frances", ["Person"]) == NOT_A_FILM
