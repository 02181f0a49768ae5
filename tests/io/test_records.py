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
        ("u1,i1,1", {"type": "rating"}, (None, 1, None)),
        ("user,item,type\nu1,i1,sofa", {"type": "like"}, ("like", None, None)),
        ("user,item,type\nu1,i1,view", {"type": "like"}, ("like", None, None)),
        ("user,item,type\nu1,i1,view", {"type": "like", "columns": "type=3"}, ("view", None, None)),
        ("user,item,hours\nu1,i1,250", {"columns": "value=-"}, ("click", None, None)),
        ("user,item,OrderNo,session_id\nu1,i1,25,3", {}, ("click", None, None)),
        ("user,email,item\nu1,a@example.com,i1", {}, ("click", None, None)),
        (f"feedback_type,user_id,item_id,time_stamp\nlike,u1,i1,{NOON}", {}, ("like", None, NOON)),
        (
            "feedback_type,user_id,item_id,time_stamp\nlike,u1,i1,2020-01-01 12:00:00 +0000 UTC",
            {},
            ("like", None, NOON),
        ),
        (
            "Name,Email,Shipping,Created at,Lineitem quantity,Lineitem sku\n"
            "#1001,u1,5.00,2020-01-01 13:00:00 +0100,2,i1",
            {},
            ("purchase", 2, NOON),
        ),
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
        ("user,item,hours\n1,2,250", {}, r"hours could be .*value=3.*value=-"),
        ("user,item,hours\n1,2,250", {"type": "view"}, "hours could be the events' values"),
        ("user,item,type,weight\n1,2,view,3", {}, "weight could be the events' values"),
        ("FeedbackType,UserId,ItemId,Value\nlike,1,2,0", {}, "Value is mostly 0.*value=-"),
        ("1,1,1\n1,2,1\n1,3,2", {}, "could be counts or ratings.*--type"),
        ("1,1,3\n1,2,8\n1,3,240", {}, "could be counts or ratings"),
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


@pytest.mark.parametrize("length", [10, 12_000])
@pytest.mark.parametrize("before", ["", "a,1,x\n\n"])
@pytest.mark.parametrize("closing", ['d,4,"z"', 'd,4",z'])
def test_an_open_quote_cannot_swallow_rows_however_it_ends(read, length, before, closing):
    text = f'user,item,note\n{before}b,2,"{"o" * length}\n{"c,3,y\n" * 1000}{closing}\ne,5,w\n'
    with pytest.raises(InvalidInput, match="a quote is never closed"):
        read(text, skip_bad_rows=True)


def test_a_long_bad_row_with_closed_quotes_is_skipped(read):
    text = f'user,item,note\na,1,x\nb,2,"{"o" * 12_000}",more\nc,3,y\n'
    assert [user for user, *_ in read(text, skip_bad_rows=True)] == ["a", "c"]


def test_the_type_flag_fills_the_gaps_of_a_type_column(read):
    rows = read("user,item,type\na,1,view\na,2,\n", type="like")
    assert [kind for _, _, kind, *_ in rows] == ["view", "like"]


def test_with_no_header_items_that_never_repeat_may_be_the_users(read):
    text = "".join(f"book{n // 50},reader{n},{n % 5 + 1}\n" for n in range(200))
    with pytest.raises(InvalidInput, match=r"the item may come first.*--columns"):
        read(text)
    assert read(text, columns="item_id,user_id,rating")[0] == ("reader0", "book0", None, 1, None)


def rated(marks):
    return "user,item,rating\n" + "".join(f"u,{n},{mark}\n" for n, mark in enumerate(marks))


@pytest.mark.parametrize("placeholder", [0, -1])
def test_a_heap_of_ratings_below_the_scale_may_mean_unrated(read, placeholder):
    text = rated([placeholder] * 6 + [5, 8, 8, 10])
    with pytest.raises(InvalidInput, match=f"6 of 10 ratings .* --unrated {placeholder}"):
        read(text, skip_bad_rows=True)
    for settings in (Settings(), Settings(rating_scale=(1, 10))):
        assert [row[3] for row in read(text, settings, unrated=str(placeholder))] == [5, 8, 8, 10]
    assert len(read(text, unrated="none")) == len(read(text, Settings(rating_scale=(-1, 10)))) == 10


@pytest.mark.parametrize("marks", [[0, 0, 0, 1], [-1, -1, -1, 1], [0, 1, 1, 5, 8, 10]])
def test_zero_is_a_rating_where_it_fits_the_scale(read, marks):
    assert [row[3] for row in read(rated(marks))] == marks


def test_a_type_flag_never_flattens_several_known_types_unasked(read):
    file = "user,item,type\na,1,view\na,2,dislike\n"
    with pytest.raises(InvalidInput, match=r"dislike, view.*--columns type=-"):
        read(file, type="purchase")
    assert {row[2] for row in read(file, type="purchase", columns="type=-")} == {"purchase"}


def test_a_price_is_no_events_value_but_an_amount_paid_may_be(read):
    assert read("user,item,event,price\na,1,purchase,9.5\n")[0][2:4] == ("purchase", None)
    with pytest.raises(InvalidInput, match="amount_paid could be"):
        read("user,item,event,amount_paid\na,1,purchase,9.5\n")


@pytest.mark.parametrize("marks", [[0, 0, 0, 0, 4, 5], [0, 7, 8, 9, 10]])
def test_zeros_far_below_the_other_marks_are_asked_about(read, marks):
    rows = "".join(f"u{n % 7},i{n},{marks[n % len(marks)]}\n" for n in range(120))
    with pytest.raises(InvalidInput, match="--unrated 0"):
        read(f"user,item,rating\n{rows}")
