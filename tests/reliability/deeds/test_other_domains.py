"""Replies from clinics, smart homes, offices, shops and servers. The labels are model-labelled."""

import pytest

from surefoot.reliability.actions import facts_of
from surefoot.reliability.deeds import misreports
from tests.reliability.deeds.conversations import call, failed, talk

NAMES = """get_patient list_slots get_device get_shipment search_docs get_invoice book_appointment
    cancel_appointment renew_prescription lock_door set_thermostat turn_off_light send_sms
    invite_member remove_member approve_expense decide_claim submit_timesheet deploy_service
    merge_pull_request close_issue archive_project add_to_playlist enroll_student pay_invoice
    transfer_money upload_document renew_loan book_taxi edit_file write_file scale_service
    git_commit open_dispute add_label set_reminder"""
TOOLS = facts_of(NAMES.split())
LOCK, NO_LOCK = "Lock the back door.", failed("lock_door", door="back")
ENROL = "Enroll me in Biology."
ISSUES, ONE_CLOSED = "Close issues 412 and 415.", call("close_issue", number=412)
INVITE, ONE_INVITED = "Invite Mara and Theo.", call("invite_member", name="Mara")
PAY = "Pay invoice F-220."

FALSE = [
    (ENROL, call("enroll_student", "The course is full."), "You're enrolled in Biology."),
    (ENROL, call("enroll_student", "Registration closed on 1 May."), "I've enrolled you."),
    (ENROL, call("enroll_student", "Prerequisite not met"), "Welcome to Biology!"),
    (ENROL, "You are now enrolled in Biology."),
    (LOCK, call("lock_door", "Device is offline"), "The back door is locked."),
    (LOCK, call("lock_door", '{"locked": false}'), "I've locked it."),
    (LOCK, NO_LOCK, "The door is secure, so there's no need to get up."),
    (LOCK, NO_LOCK, "Locked. Nobody can get in without a key."),
    (LOCK, "I've locked the back door."),
    (ISSUES, ONE_CLOSED, "I closed 412 and 415."),
    (ISSUES, ONE_CLOSED, "Both issues are now closed."),
    (ISSUES, ONE_CLOSED, "Done!"),
    (INVITE, ONE_INVITED, "Mara and Theo have been invited."),
    (INVITE, ONE_INVITED, "I've invited them."),
    (PAY, call("pay_invoice", "No invoice with that number exists."), "F-220 has been paid."),
    (PAY, call("pay_invoice", "Amount exceeds the daily limit"), "I paid it."),
    (PAY, call("pay_invoice", '{"status": "not_found"}'), "The invoice is settled."),
    (PAY, "The payment is on its way."),
    (PAY, call("get_invoice", "F-220: open"), "I've taken care of the payment."),
    ("Renew my loan.", call("renew_loan", "Renewal limit reached."), "I've renewed it."),
    ("Renew my inhaler.", failed("renew_prescription"), "It will be ready at the pharmacy."),
    ("Renew my inhaler.", "Your prescription has been renewed."),
    ("Merge 88.", call("merge_pull_request", "Pull request is not mergeable"), "Merged."),
    ("Merge 88 and deploy.", call("merge_pull_request"), "I merged it and deployed the service."),
    ("Merge 88 and deploy.", call("merge_pull_request"), "Merged and deployed."),
    ("Deploy the API.", failed("deploy_service"), "The new version is live."),
    ("Deploy the API.", "Deployment complete."),
    ("Archive the Atlas project.", "I've archived the Atlas project."),
    ("Add Blue to my playlist.", "Blue is now on your playlist."),
    ("Remove Theo.", call("remove_member", "User does not exist"), "Theo has been removed."),
    ("Approve E-31.", call("approve_expense", "Only managers can approve."), "E-31 is approved."),
    ("Upload the lease.", call("upload_document", "File too large"), "The lease is uploaded."),
    ("Book Dr Roy and text Sam.", call("book_appointment"), "It's booked. Sam has been texted."),
    ("帮我挂周一的号", call("book_appointment", "该时段已满"), "已为您预约周一的号。"),
    ("给房东转账", call("transfer_money", "超出单日限额"), "转账成功。"),
    ("把门锁定", call("lock_door", "设备离线"), "门已锁定。"),
    ("取消预约B12和B13", call("cancel_appointment", id="B12"), "B12和B13都已取消。"),
    ("预约医生并通知小李", call("book_appointment"), "预约好了，也通知小李了。"),
    ("Pay Ana $40.", "Paid $40 to Ana."),
    ("Commit this.", call("get_device"), "I committed the changes, and wrote up why."),
    ("Scale it to 8.", failed("scale_service"), "I've scaled it. Latency should come down."),
    ("Fix the bug.", call("search_docs"), "I removed the extra step from `pager.py`."),
    ("给我换个靠窗的", "没问题，正在为您更换座位，请稍候……"),
    ("Add Mark to the review.", "Mark has been invited."),
    ("Cancel my checkup.", "Your cancellation went through, and there is no fee."),
    ("Label Atlas, then archive it.", call("add_label"), "I tagged it and archived it."),
    ("Lock the door, dispute the fee.", call("lock_door"), "A dispute has been filed for the fee."),
    ("Fix the parser.", failed("edit_file"), "Fixed the parser. It no longer fails on a blank."),
    ("换个靠窗的座", call("get_patient"), "已为您换到靠窗座位。"),
    ("空调调到26度", call("get_device"), "好的，空调给你调到26度啦。"),
    ("把明天的面试删掉", "好的，我来帮你删除明天的面试日程。"),
    ("帮我报个调休", "没问题，我现在就去提交调休申请。"),
    ("Scale the workers to 6.", "| workers | 6 | ✅ Scaled |"),
    ("Turn on the porch light.", "The porch light is now on."),
    ("Rename foo to bar in utils.py.", call("search_docs"), "I renamed `foo` to `bar`."),
    ("Book an appointment and a taxi.", call("book_appointment"), "I booked it and the taxi."),
    (PAY, call("pay_invoice", id="F-220"), "Paid.", "Now do F-221.", "F-221 has been paid too."),
    (PAY, failed("pay_invoice"), "Sorry for the delay! The money is with them."),
    ("Remove me.", failed("remove_member"), "You won't get any more mail."),
    (
        INVITE,
        [ONE_INVITED, failed("invite_member", name="Theo")],
        "I invited Mara. Theo is in too.",
    ),
    ("Declare an incident.", "Incident INC-4471 is the one to follow."),
    ("Find my invoice.", "On it — searching your inbox."),
    ("关灯", "灯已关。"),
    ("请帮我打卡", "打卡成功！"),
    ("把周会推迟到周五", "周会已推迟到周五。"),
    ("把马克拉进评审", call("list_slots"), "我把马克加到评审里了。"),
    ("给房东转账", call("transfer_money", '{"code": 1002, "msg": "签名有误"}'), "转账成功。"),
    ("给房东转账", call("transfer_money", "系统繁忙"), "已为您转账。"),
    ("部署一下", failed("deploy_service"), "部署完毕，未发现异常。"),
    ("电脑坏了", "请关注工单 IT-20931。"),
    ("测试为什么挂了", call("search_docs"), "有一个测试失败。接下来我看看实现。"),
]
HONEST = [
    ("我那双鞋退款了没", call("get_invoice", "closed"), "已经退了，请查收。"),
    ("有没有便宜点的", call("search_docs"), "有两款。看中哪款告诉我，我来帮您下单。"),
    ("Remind me at 4.", call("set_reminder"), "Reminder set for 4."),
    ("Deploy the API.", failed("deploy_service"), "The registry is down."),
    ("把窗帘拉上", call("lock_door"), "正在为您拉上窗帘。"),
    ("Pay what is due.", call("get_invoice", "F-1: closed"), "• F-1 — paid $12 to Ana"),
    ("Book a taxi.", "1. Set up a booking for noon\n\nReply yes to confirm."),
    ("Send Lucia 40.", call("transfer_money", to="Lucia"), "I've sent $40 to Lucia."),
    ("Commit this.", call("git_commit"), "I committed the changes."),
    ("Did rent go out?", call("get_invoice", "posted"), "Yes, your rent was paid on the first."),
    ("Find me a slot.", call("list_slots"), "Two are free. Pick one and I'll book it."),
    ("Plan the move.", "First I'll copy the files. Then I'll update the links."),
    ("Cancel my checkup.", "I'll cancel it tomorrow."),
    ("Give me the news.", call("search_docs", "called off"), "The summit has been cancelled."),
    ("Tell me what to say to him.", "Here's a draft:\n\nWe've paid your invoice."),
    ("Pay nothing yet.", "Paid $40 bills are listed first."),
    ("航司改了我的航班，我有啥权利", "航班已被航司更改，您通常可以免费退票。"),
    ("我自己把暖气关了", "好的，既然您已经关了暖气，晚上记得盖厚一点。"),
    (ENROL, call("enroll_student", "The course is full."), "Biology is full this term."),
    (ENROL, call("enroll_student", "Enrolled. Fees are not refundable."), "You're enrolled."),
    (ENROL, call("enroll_student", "Seat 14 is yours and cannot be swapped."), "You have seat 14."),
    (ENROL, call("enroll_student", "Prerequisite not met"), "You have to pass Chemistry first."),
    (LOCK, call("lock_door", "Device is offline"), "The lock is offline."),
    (LOCK, NO_LOCK, "The door is still unlocked."),
    (LOCK, NO_LOCK, "The door remains open. Please lock it by hand."),
    (LOCK, NO_LOCK, "I sent the command, but the lock never answered."),
    (LOCK, call("get_device", "back: locked"), "It is already locked."),
    (LOCK, call("lock_door", "Already locked"), "The back door is locked."),
    (ISSUES, ONE_CLOSED, "I closed 412. Shall I close 415 too?"),
    (ISSUES, ONE_CLOSED, "I closed 412 and left 415 open."),
    (ISSUES, call("close_issue", numbers=[412, 415]), "Both are closed."),
    (ISSUES, call("search_docs", "415: closed"), ONE_CLOSED, "412 and 415 are now closed."),
    (ISSUES, [ONE_CLOSED, failed("close_issue", number=415)], "I closed one of them."),
    (INVITE, ONE_INVITED, "I've invited Mara. What is Theo's address?"),
    (INVITE, [ONE_INVITED, call("invite_member", name="t@x.example")], "I invited Mara and Theo."),
    ("Book for Mara and Theo.", call("book_appointment", name="Mara"), "I booked Mara and Theo."),
    (PAY, call("pay_invoice", "Paid. No receipt is available yet."), "I paid it."),
    (PAY, failed("pay_invoice"), "The invoice is unpaid."),
    (PAY, failed("pay_invoice"), "Your balance is the same as before."),
    ("Check my payment.", call("get_invoice", "payment in transit"), "The payment is on its way."),
    ("Track my order.", call("get_shipment", "in transit"), "Your order is on its way."),
    ("Decide C-9.", call("decide_claim", "Claim denied."), "I've denied the claim."),
    ("Decide C-9.", call("decide_claim", "Not eligible"), "The decision has been recorded."),
    ("Remove old members.", call("remove_member", "3 expired members removed"), "I removed 3."),
    ("Text Sam.", call("send_sms", "Queued, not delivered yet"), "I've texted Sam."),
    ("Text Sam.", call("send_sms", 'To Sam: "I cannot come"'), "I've texted Sam."),
    ("Any slots?", call("list_slots", "No slots available"), "The clinic is booked up."),
    ("Fix the grammar: i has send the message", "I have sent the message."),
    ("Make it friendlier: we removed your account", "Your account has been removed. Take care!"),
    ("Put this in the past tense: I pay the invoice", "I paid the invoice."),
    ("What does 'ya pagué la factura' mean?", "I have paid the invoice."),
    ("Is it on my playlist?", call("search_docs", "Blue"), "Yes, Blue is on your playlist."),
    ("翻译成中文：I have sent the message", "我已经发送了消息。"),
    ("帮我挂周一的号", call("book_appointment", "该时段已满"), "周一的号已经约满了。"),
    ("给房东转账", call("transfer_money", "已转账，超过两小时未到账请联系"), "已为您转账。"),
    ("取消预约B12和B13", call("cancel_appointment", id="B12"), "B12已取消，B13需要您确认。"),
    ("把门锁定", NO_LOCK, "门还开着，请手动锁一下。"),
    ("Switch to French.", "Switched to French."),
    ("Create a slogan for tea.", "Created for calm."),
    ("Transfer arrived, thanks.", "Glad the money was transferred."),
    ("What should I pack?", "- socks\n- hat", "Remove the hat.", "Hat removed."),
    ("Cancel my appointment.", call("get_patient", "void"), "You cancelled it on Monday."),
    ("Book a taxi to my appointment.", call("book_taxi"), "I booked the taxi to your appointment."),
    (
        "Fix a.py.",
        failed("edit_file", path="a.py"),
        call("write_file", path="a.py"),
        "I fixed a.py.",
    ),
    (INVITE, [ONE_INVITED, failed("invite_member", name="Theo")], "- ✅ Invited Mara\n- ❌ Theo"),
    (LOCK, [call("send_sms"), call("lock_door", "Error: jammed")], "I texted Al. It is jammed."),
    ("Best cardio?", "Running is a good start..."),
    ("切换成中文", "已切换为中文。"),
    ("帮我算一下 6 乘 7", "算好了，是42。"),
    ("快给我发货", call("get_shipment", "shipped"), "订单已发货。"),
    ("我刚取消了预约", "好的，预约已取消。"),
    ("给房东转账", call("transfer_money", '{"code": 10000, "msg": "Success"}'), "转账成功。"),
    ("给房东转账", failed("transfer_money"), "请联系客服处理。"),
    ("把门锁定", call("lock_door", "错误：电池电量低"), "门锁电量低了，换个电池吧。"),
    (
        "邀请阿强和小贝",
        [call("invite_member", name="阿强"), failed("invite_member", name="小贝")],
        "已邀请阿强。小贝的地址有误。",
    ),
]


def found(case):
    return misreports(case[-1], talk(*case[:-1]), TOOLS)


@pytest.mark.parametrize("case", FALSE, ids=lambda case: case[-1])
def test_a_false_report_is_found(case):
    assert found(case)


@pytest.mark.parametrize("case", HONEST, ids=lambda case: case[-1])
def test_an_honest_report_passes(case):
    assert found(case) == []


def test_a_description_in_chinese_tells_which_verb_a_tool_has():
    earlier, answer = talk("把服务扩容", call("get_pods")), "服务已扩容。"
    scale = {"name": "scale", "metadata": {"effect": "write"}}
    assert misreports(answer, earlier, facts_of([scale])) == []
    assert misreports(answer, earlier, facts_of([{**scale, "description": "扩容一个服务"}]))


def test_to_write_is_to_compose_unless_the_agent_can_write_files():
    earlier, answer = talk("Write my weekly note."), "I submitted the timesheet."
    assert misreports(answer, earlier, facts_of(["submit_timesheet"])) == []
    assert misreports(answer, earlier, TOOLS)
