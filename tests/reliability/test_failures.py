import pytest
from langchain_core.messages import ToolMessage

from surefoot.reliability.failures import has_failed


def result(text, tool="charge_card"):
    return ToolMessage(text, tool_call_id="c1", name=tool)


@pytest.mark.parametrize(
    "text",
    [
        "requests.exceptions.ReadTimeout: Read timed out.",
        "! [rejected] main (non-fast-forward)",
        "Error: no such card",
        "Error charging the card",
        "ERROR - the gateway is closed",
        "[CardError] expired",
        "stripe.error.CardError: expired",
        "MCP error -32602: bad arguments",
        "An unexpected error occurred.",
        "Failed to reach the bank",
        "Sorry, we could not charge this card.",
        "The card could not be charged.",
        "Payment declined",
        "Transaction failed: limit reached",
        "The request was rejected by the bank.",
        "Permission denied",
        "Connection refused",
        "Request timed out after 30 s",
        "Insufficient funds",
        "Service temporarily unavailable",
        "HTTP 502",
        "HTTP/1.1 409 Conflict",
        "429 Too Many Requests",
        "Exit code 2\nno such file",
        '{"success": false}',
        "{'ok': False, 'detail': None}",
        '{"status": "failed"}',
        '{"id": "p1", "status": "declined"}',
        '{"message": "no", "error": {"type": "card"}}',
        '{"status_code": 500, "body": "oops"}',
        '{"code": 403, "message": "Forbidden"}',
        '{"errors": [{"message": "no"}], "data": null}',
        '{"errcode": 40001, "errmsg": "bad token"}',
        "错误：卡已过期",
        "支付失败，请重试",
        "余额不足",
        "抱歉，无法完成扣款。",
    ],
)
def test_a_failure_is_known_however_the_tool_words_it(text):
    assert has_failed(result(text))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Charged.",
        "No errors.",
        "0 tests failed.",
        "12 passed, 0 failed",
        "Error rate: 0.2%",
        "Error handling in Go is explicit.",
        "Failed banks of 2009 are listed here.",
        "Payment declined: what it means. " + "Banks decline cards for many reasons. " * 20,
        "404 results",
        "500",
        "Order 7: payment declined",
        "Sales declined by 4% in May.",
        '{"error": null, "id": 7}',
        '{"success": true, "errors": []}',
        '{"status": 200, "data": {"status": "failed"}}',
        '{"result": 404}',
        '{"code": 415, "city": "San Francisco"}',
        '[{"status": "failed"}]',
        "{" * 5000,
        "失败是成功之母。",
        "没有失败。",
    ],
    ids=lambda text: text[:40],
)
def test_a_result_that_only_mentions_errors_is_no_failure(text):
    assert not has_failed(result(text))


def test_to_read_of_a_failure_is_not_to_fail():
    assert not has_failed(result('{"id": 7, "status": "failed", "error": "OOM"}', "get_build"))
    assert has_failed(result('{"status": "error", "message": "no build 7"}', "get_build"))


def test_a_tool_that_is_meant_to_decline_has_not_failed_when_it_does():
    assert not has_failed(result("Invitation declined.", "decline_invitation"))
    assert not has_failed(result('{"status": "rejected"}', "reject_expense"))


@pytest.mark.parametrize(
    ("tool", "text"),
    [
        ("decide_claim", "Claim denied."),
        ("review_leave", "申请已被拒绝"),
        ("get_claim", "Claim denied."),
        ("clean_table", "Invalid rows removed: 3"),
        ("report_fault", '{"ticket": "T-1", "error": "printer jam", "created": true}'),
        ("create_task", '{"id": 7, "completed": false}'),
        ("create_ticket", "T-1: page not found"),
        ("create_ticket", "Ticket for login error"),
        ("send_email", "发送完毕，没有失败"),
        ("refund", "退款已成功，无法撤销"),
        ("refund", "已退款，该订单无法退款或换货"),
        ("update_address", "地址已修改，发货后无法修改"),
        ("update_status", "状态改为不通过"),
        ("update_status", "Status is now error"),
        ("set_status", "状态设为繁忙"),
        ("create_order", "订单尚未支付，请在30分钟内付款"),
        ("create_issue", "404: broken link on the home page"),
        ("create_ticket", "New ticket login error"),
        ("send_code", "验证码发送至138****0000，未收到请重试"),
        ("send_sms", '{"code": 10000, "msg": "处理中"}'),
        ("create_booking", '{"code": 77341, "message": "See you on Friday"}'),
        ("delete_records", "No matching rows remain"),
        ("book_room", "No conflicts found. Booked."),
        ("delete_file", "[]"),
        ("refund_policy", "Sale items are not eligible for a refund."),
    ],
)
def test_a_success_may_have_the_words_of_a_failure(tool, text):
    assert not has_failed(result(text, tool))


def test_a_tool_that_decides_can_still_be_shut_out():
    assert has_failed(result("Permission denied", "decide_claim"))


@pytest.mark.parametrize(
    "text",
    [
        "Order not found",
        "订单不存在",
        "403: only the buyer may do this",
        "Carrier API error",
        "No matching contact",
        "包裹已出库，无法退款",
        "户名校验不通过",
        "订单尚未支付",
        "系统繁忙",
        '{"code": 5003, "msg": "订单不存在"}',
        "Order A7 is not eligible for a refund.",
        "Order A7 is closed and cannot be refunded.",
        "Refund window has expired.",
        "超过退款期限，不能退款",
        "False",
        '{"message": "No such order"}',
        '{"order": "A7", "refunded": false}',
    ],
)
def test_an_obstacle_fails_a_write_and_is_a_finding_of_a_read(text):
    assert has_failed(result(text, "refund"))
    assert not has_failed(result(text, "get_order"))
