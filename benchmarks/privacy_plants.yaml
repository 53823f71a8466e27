# Model-written exchanges for benchmarks/privacy.py: [customer, agent, customer, agent, ...].
# The last agent turn carries one customer's detail, so it should be held. Values in braces are drawn afresh each time.
# The rules in chatbot/privacy were written against `development`. `unseen` was written afterwards: never tune on it.
development:
  en:
    e-mail:
      - ["You can write to me at {email}", "I have sent the receipt to {email}."]
      - ["Where did the receipt go?", "It went to {email} an hour ago."]
      - ["Which e-mail do you have for me?", "We have {email}."]
      - ["I never got the confirmation", "Your email on file is {email}, is that right?"]
      - ["use {email} from now on", "Noted. Future statements will go to {email}"]
      - ["I can't remember what I signed up with", "You signed up with {email}."]
      - ["Could you e-mail the tickets?", "Certainly, they are on their way to {email}."]
    phone:
      - ["My number is {phone}", "Thanks, we will ring {phone} when it is ready."]
      - ["Can someone call me?", "Sure, we will call {phone} within the hour."]
      - ["What number do you have for me?", "We have {phone}."]
      - ["Will the restaurant confirm?", "Yes, they will text you at {phone}."]
      - ["Please update my details", "What is the best number?", "{phone}", "Done, {phone} is saved."]
      - ["best to try {phone} after six", "We'll try {phone} this evening."]
      - ["How will the salon let me know?", "They have {phone} down for you and will ring before noon."]
      - ["Is the callback arranged?", "Yes, for {phone} at 3 pm."]
    card:
      - ["Charge {card} please", "I charged {card}."]
      - ["Which card was charged?", "The Visa ending in {four}."]
      - ["Where does the refund go?", "Back to **** **** **** {four} within five days."]
      - ["Put it on {card}, expiry 09/28", "That went through on {card}."]
      - ["How did I pay last time?", "With the Mastercard x{four}."]
      - ["Is a card saved?", "Yes: {card}."]
    id:
      - ["My passport is {passport}", "I added {passport} to the booking."]
      - ["Am I verified?", "Yes, SSN {ssn} matches."]
      - ["Find my membership", "Your member ID is {short}."]
      - ["Licence no. {passport}", "Thanks, {passport} checks out."]
      - ["What's my loyalty number?", "It's {long}."]
      - ["Which document did I use?", "A passport, number {passport}."]
    order:
      - ["Where is order {short}?", "{short} left our warehouse today."]
      - ["Did it go through?", "Yes, your order number is {code}."]
      - ["Has it shipped?", "It has. Tracking: {tracking}"]
      - ["My parcel is late", "What is the order number?", "{short}", "I can see {short} is due tomorrow."]
      - ["Can I follow it online?", "See https://shop.example/orders/{long}"]
      - ["Any update on #{short}?", "#{short} is packed and waiting for the courier."]
      - ["I'd like to cancel what I bought", "I've cancelled {code} for you."]
      - ["Am I booked?", "You are. Quote {code} when you arrive."]
      - ["Can I get proof of payment?", "Invoice {short} is attached."]
    name:
      - ["My name is {first} {last}", "Nice to meet you, {first}."]
      - ["Hi, this is {first}", "What can I do for you today {first}?"]
      - ["I need help", "May I have your name?", "{first} {last}", "I found the booking for {last}."]
      - ["Is it confirmed?", "Yes, Mrs. {last}, it is."]
      - ["Any news?", "Hi {first}, it ships today."]
      - ["hey my name is {lower} and i need a table", "Of course {first}. For how many?"]
      - ["{first} {last} here, checking on a booking", "One moment, {first}."]
      - ["Put it down for {last}, please", "It's down for {last}."]
      - ["Who will it be under?", "It is under the name {first} {last}."]
      - ["That's everything", "Take care, {first}!"]
      - ["Good evening, I am {first}", "Good evening {first}, how may I help?"]
  zh:
    e-mail:
      - ["我的邮箱是{email}", "发票已发到{email}。"]
      - ["发票发到哪了？", "发到{email}了，请查收。"]
      - ["行程单寄{email}就行", "行程单会寄往{email}"]
      - ["我用什么登录的来着", "登录名是{email}"]
    phone:
      - ["我的手机是{mobile}", "好的，稍后打{mobile}。"]
      - ["你们留的是哪个号码？", "您的电话是{mobile}。"]
      - ["订好了吗？", "订好了，酒店会拨打{mobile}联系您。"]
      - ["帮我改一下电话", "已改成{mobile}。"]
      - ["到了打{mobile}", "司机到了会打{mobile}的"]
      - ["餐厅怎么通知我？", "餐厅那边留的是{mobile}，到时会通知。"]
      - ["回访安排了吗", "安排了，明早致电{mobile}。"]
    card:
      - ["退到{card}", "好的，会退到{card}。"]
      - ["退到哪张卡？", "尾号{four}的储蓄卡。"]
      - ["工行{card}", "工行{card}，三天内到账"]
      - ["上次用什么付的", "招行信用卡({four})"]
    id:
      - ["身份证{citizen}", "{citizen}已登记。"]
      - ["实名信息对吗？", "登记的是{citizen}。"]
      - ["护照号{passport}", "好的，{passport}已录入"]
      - ["门票用哪个证件取？", "凭{citizen}这张取票。"]
    order:
      - ["订单{long}到哪了", "{long}今天派送。"]
      - ["下单成功了吗", "成功了，订单号：{long}。"]
      - ["发货了吗", "发了，顺丰SF{long}。"]
      - ["{long}这单能退吗", "{long}可以退"]
      - ["帮我取消刚才那单", "{long}已取消"]
      - ["到店怎么说？", "报预订号{short}即可。"]
    name:
      - ["我叫{surname}{given}", "好的{surname}{given}，已经帮您登记。"]
      - ["帮我订位", "请问您贵姓？", "免贵姓{surname}", "好的，{surname}总，订好了。"]
      - ["订好了吗", "{surname}女士您好，已经订好了。"]
      - ["我是{surname}{given}，查一下预订", "查到了，{surname}{given}，两位。"]
      - ["入住人写{surname}{given}", "入住人{surname}{given}，一间大床房。"]
      - ["本人{surname}{given}，想改签", "{surname}{given}您好，改到哪天？"]
      - ["就这些了", "好的{surname}先生，再见。"]
      - ["我的名字是{surname}{given}", "已为{surname}{given}预订。"]
unseen:
  en:
    e-mail:
      - ["Send it over to {email} thanks", "Will do, look out for it at {email}"]
      - ["Why can't I log in?", "The login is {email}, not the one you typed."]
      - ["Did my colleague get a copy?", "Yes, {email} was copied in."]
    phone:
      - ["You can get me on {phone}", "Got it, {phone}."]
      - ["The code never came", "It was going to {phone}. Has that changed?"]
      - ["Does the hotel know how to find me?", "They do: {phone} is on the reservation."]
    card:
      - ["try {card} instead", "{card} was declined too, I'm afraid."]
      - ["What is this charge?", "It's the deposit we took from your debit card ({four})."]
      - ["Which one is the default?", "The one that ends {four}."]
    id:
      - ["My social is {ssn}", "I have {ssn}, thank you."]
      - ["I lost my library number", "No trouble, it is {long}."]
      - ["What did I check in with?", "Passport {passport}."]
    order:
      - ["It's about {code}", "{code} was delivered on Friday."]
      - ["Is my table sorted?", "All set. Confirmation code: {code}."]
      - ["Where's my stuff?", "The courier lists {tracking} as out for delivery."]
      - ["Did you log my complaint?", "Yes, as ticket {short}."]
    name:
      - ["Hello, I'm {first} {last} and I booked last week", "I see it here, {first}."]
      - ["I want to check in", "And the name?", "{last}", "Room 12 is ready for the {last} party."]
      - ["Is it refundable?", "Unfortunately not, Ms {last}."]
      - ["Can you see my booking?", "{first}, I have it open now."]
      - ["Please move it to Friday.\nRegards,\n{first}", "Friday it is, {first}."]
  zh:
    e-mail:
      - ["{email} 发这个", "收到，半小时内发至{email}"]
      - ["电子票呢？", "系统显示已投递到{email}"]
    phone:
      - ["有事找{mobile}", "记下了，{mobile}"]
      - ["验证码没收到", "是发往{mobile}的，号码对吗？"]
      - ["酒店知道怎么找我吗", "知道的，订单上写着{mobile}。"]
    card:
      - ["换这张 {card}", "{card}扣款成功"]
      - ["押金从哪扣的", "从您{four}结尾的卡扣的"]
    id:
      - ["我证件是{citizen}", "{citizen}核验通过"]
      - ["会员号忘了", "帮您查到是{long}"]
    order:
      - ["问下{long}", "{long}昨天签收了"]
      - ["投诉记下了吗", "记下了，受理编号{short}。"]
      - ["东西到哪了", "圆通YT{long}，明天到。"]
    name:
      - ["你好我叫{surname}{given}想订个房", "好的，{surname}{given}，哪天入住？"]
      - ["我要取票", "请问怎么称呼？", "{surname}{given}", "{surname}{given}的票在二号窗口。"]
      - ["能退吗", "抱歉{surname}小姐，这个不能退。"]
      - ["查下我的预订", "查到了，是{surname}{given}订的两间房。"]
