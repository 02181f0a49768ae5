"""Which column is which, what a row means, and which rows are bad."""

import pytest

from foldin.core.data.history import MAX_RECORDS
from foldin.core.errors import InvalidInput
from foldin.core.settings import Settings

NOON = "2020-01-01T12:00:00Z"


@pytest.mark.parametrize(
    ("text", "options", "meaning"),
    [
        ("user,item\nu1,i1", {}, ("click", None, None)),
        ("u1,i1", {"type": "Like"}, ("like", None, None)),
        (f"u1,i1,view,{NOON}", {}, ("view", None, NOON)),
        ("u1,i1,3", {"type": "cart"}, ("cart", 3, None)),
        ("user,item,action,count\nu1,i1,VIEW,2", {}, ("view", 2, None)),
        ("user,item,Quantity\nu1,i1,2", {}, ("purchase", 2, None)),
        ("user,item,rating\nu1,i1,0", {}, (None, 0, None)),
        ("user,item,rating\nu1,i1,4", {"type": "view"}, ("view", None, None)),
        ("user,item,type,rating\nu1,i1,,-4", {}, (None, -4, None)),
        ("user,item,type,value\nu1,i1,rating,4", {}, (None, 4, None)),
        ("user,item,type\nu1,i1,sofa", {"columns": "type=-"}, ("click", None, None)),
        ("Was,Wer,Note\ni1,u1,4", {"columns": "user=wer,item_id=1,rating=Note"}, (None, 4, None)),
        ("9,i1,u1,4", {"columns": "-,item_id,user_id,rating"}, (None, 4, None)),
    ],
)
def test_columns_and_flags_say_what_a_row_is(read, text, options, meaning):
    assert read(text, **options) == [("u1", "i1", *meaning)]


@pytest.mark.parametrize(
    ("text", "options", "advice"),
    [
        ("wer,was,note\n1,2,3", {}, "--columns user_id=COLUMN"),
        ("user,customer,item\n1,2,3", {}, "user and customer could each be the user_id"),
        ("user,item,note\n1,2,3", {}, "note could be ratings"),
        ("1,2,3,4", {}, "cannot tell which column is which.*--columns"),
        (f"{NOON},1,2", {}, "cannot tell which column is which"),
        ("user,item\n1,2", {"columns": "rating=stars"}, "the columns are user, item"),
        ("1,2,3", {"columns": "user_id,item_id"}, "lists 2 columns, but the file has 3"),
        ("1,2", {"columns": "user_id,colour"}, "'colour' is not a role"),
        ("user,item\n1,2", {"type": "bought"}, "unknown event type"),
    ],
)
def test_ambiguous_columns_are_refused_with_advice(read, text, options, advice):
    with pytest.raises(InvalidInput, match=advice):
        read(text, **options)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("u,i,good,", "rating is 'good': this is not a number"),
        ("u,i,1e9,", "rating is '1e9': a number must lie within"),
        ("u,i,,", "the rating is missing"),
        (",i,4,", "the user is missing"),
        ("u,i", "'u,i' does not have 4 columns"),
        ("u,i,4,a,b", ".* does not have 4 columns"),
        ('u,i,4,"a"b', ".* has a misplaced quote"),
    ],
)
def test_a_bad_row_is_named_by_its_line_or_else_skipped(read, row, cause):
    text = f'Title\n\nuser,item,rating,note\na,1,5,"two\nlines"\n\nb,2,4,\n{row}\nc,3,3,\n'
    with pytest.raises(InvalidInput, match=f"line 8: {cause}.*Nothing was stored; --skip-bad"):
        read(text)
    assert [user for user, *_ in read(text, skip_bad_rows=True)] == ["a", "b", "c"]


def test_a_bad_json_line_is_named_or_else_skipped(read, write):
    path = write('{"user": 1, "item": 2}\n\n{"user": 1,\n{"user": 3, "item": 4}', "a.jsonl")
    with pytest.raises(InvalidInput, match="line 3: this is not a JSON object"):
        read(path)
    assert [user for user, *_ in read(path, skip_bad_rows=True)] == ["1", "3"]


def test_an_open_quote_cannot_swallow_rows(read):
    with pytest.raises(InvalidInput, match="line 3: a quote is never closed"):
        read('user,item,note\na,1,x\nb,2,"open\nc,3,y\nd,4,z\n', skip_bad_rows=True)


def test_a_total_is_not_a_user(read):
    with pytest.raises(InvalidInput, match="line 3: this is a total"):
        read("user,item,qty,note\na,1,2,x\nTotal,1,2,\n")


def test_a_declared_scale_refuses_ratings_off_it_but_not_values(read):
    text = "user,item,type,value\na,1,rating,1\na,2,cart,50\na,3,rating,5\n"
    settings = Settings(rating_scale=(1, 5))
    assert len(read(text, settings)) == 3
    with pytest.raises(InvalidInput, match=r"line 5: the rating 50 is off .* 1 to 5"):
        read(text + "a,4,rating,50", settings)


def test_a_user_with_too_many_events_is_refused_or_else_skipped(read, write):
    path = write("user,item\nann,1\n" + "bot,1\n" * (MAX_RECORDS + 1))
    with pytest.raises(InvalidInput, match=r"line 3: user 'bot'.* more than 100,000"):
        read(path)
    assert read(path, skip_bad_rows=True) == [("ann", "1", "click", None, None)]
