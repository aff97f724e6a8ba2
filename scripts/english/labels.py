"""The relations of the English model, and the corpora's names for them."""

PERSON = {"PERSON"}
ORG = {"ORG"}
DATE = {"DATE"}
PLACE = {"GPE", "LOC", "FAC"}

# The types that a source and a target may have. docs/english.md defines each label.
LABELS = {
    "born_in": (PERSON, PLACE),
    "born_on": (PERSON, DATE),
    "died_in": (PERSON, PLACE),
    "died_on": (PERSON, DATE),
    "lives_in": (PERSON, PLACE),
    "citizen_of": (PERSON, {"GPE", "NORP"}),
    "educated_at": (PERSON, ORG),
    "works_for": (PERSON, ORG),
    "leads": (PERSON, {"ORG", "GPE", "NORP"}),
    "member_of": (PERSON, ORG),
    "member_of_party": (PERSON, {"ORG", "NORP"}),
    "spouse_of": (PERSON, PERSON),
    "sibling_of": (PERSON, PERSON),
    "child_of": (PERSON, PERSON),
    "founded_by": (ORG | PLACE, PERSON),
    "founded_on": (ORG | PLACE, DATE),
    "founded_in": (ORG, PLACE),
    "headquartered_in": (ORG, PLACE),
    "subsidiary_of": (ORG, ORG),
    "located_in": (ORG | PLACE, PLACE),
    "capital_of": (PLACE, PLACE),
}
SYMMETRIC = ("sibling_of", "spouse_of")
# These say that the source is located in the target, so `located_in` is not given as well.
LOCATING = ("capital_of", "headquartered_in")

# A leading "~" means that the corpus states the relation from target to source.
WIKIDATA = {
    "P19": "born_in",
    "P569": "born_on",
    "P20": "died_in",
    "P570": "died_on",
    "P551": "lives_in",
    "P27": "citizen_of",
    "P69": "educated_at",
    "P108": "works_for",
    "P54": "works_for",
    "P241": "works_for",
    "P6": "~leads",
    "P35": "~leads",
    "P488": "~leads",
    "P463": "member_of",
    "P102": "member_of_party",
    "P26": "spouse_of",
    "P3373": "sibling_of",
    "P22": "child_of",
    "P25": "child_of",
    "P40": "~child_of",
    "P112": "founded_by",
    "P571": "founded_on",
    "P740": "founded_in",
    "P159": "headquartered_in",
    "P127": "subsidiary_of",
    "P749": "subsidiary_of",
    "P355": "~subsidiary_of",
    "P17": "located_in",
    "P30": "located_in",
    "P131": "located_in",
    "P706": "located_in",
    "P150": "~located_in",
    "P1376": "capital_of",
    "P36": "~capital_of",
}
KNOWLEDGENET = {
    "PLACE_OF_BIRTH": "born_in",
    "DATE_OF_BIRTH": "born_on",
    "DATE_OF_DEATH": "died_on",
    "PLACE_OF_RESIDENCE": "lives_in",
    "NATIONALITY": "citizen_of",
    "EDUCATED_AT": "educated_at",
    "EMPLOYEE_OR_MEMBER_OF": "works_for",
    "CEO": "~leads",
    "POLITICAL_AFFILIATION": "member_of_party",
    "SPOUSE": "spouse_of",
    "CHILD_OF": "child_of",
    "FOUNDED_BY": "founded_by",
    "DATE_FOUNDED": "founded_on",
    "HEADQUARTERS": "headquartered_in",
    "SUBSIDIARY_OF": "subsidiary_of",
}
NYT = {
    "/people/person/place_of_birth": "born_in",
    "/people/deceased_person/place_of_death": "died_in",
    "/people/person/place_lived": "lives_in",
    "/people/person/nationality": "citizen_of",
    "/people/person/children": "~child_of",
    "/business/person/company": "works_for",
    "/business/company/founders": "founded_by",
    "/business/company/place_founded": "founded_in",
    "/location/location/contains": "~located_in",
    "/location/country/administrative_divisions": "~located_in",
    "/location/administrative_division/country": "located_in",
    "/location/neighborhood/neighborhood_of": "located_in",
    "/location/country/capital": "~capital_of",
}
CONLL04 = {
    "Work_For": "works_for",
    "Live_In": "lives_in",
    "OrgBased_In": "headquartered_in",
    "Located_In": "located_in",
}
